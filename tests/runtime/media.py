"""Write media files with chosen timestamps, tracks and faults."""

import wave
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np

RATE = 16_000
BEEP_SECONDS = 0.2
CODECS = {
    "m4a": "aac",
    "mp4": "aac",
    "mkv": "aac",
    "ts": "aac",
    "flv": "aac",
    "aac": "aac",
    "webm": "libopus",
    "opus": "libopus",
    "mka": "flac",
    "oga": "flac",
    "flac": "flac",
    "mp3": "libmp3lame",
    "ac3": "ac3",
    "wav": "pcm_s16le",
    "w64": "pcm_s16le",
    "aiff": "pcm_s16be",
    "caf": "pcm_s16be",
    "au": "pcm_s16be",
}


class Track(NamedTuple):
    samples: np.ndarray  # `[time]` or `[time, 2]`
    map_time: object = None  # maps a packet's time to its timestamp, in seconds
    is_default: bool = False


def make_beeps(start_times, seconds):
    """Return faint noise with a tone at each of `start_times`."""
    samples = np.random.default_rng(0).normal(0, 0.003, round(seconds * RATE))
    beep = 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(BEEP_SECONDS * RATE)) / RATE)
    for time in start_times:
        samples[round(time * RATE) :][: len(beep)] += beep
    return samples.astype(np.float32)


def find_beeps(blocks):
    """Return the time at which each tone starts. A block of zeros is counted without being read."""
    position, peak_indices = 0, [-RATE]
    for block in blocks:
        if block.strides != (0,):
            peak_indices += (position + np.flatnonzero(np.abs(block) > 0.25)).tolist()
        position += len(block)
    return (np.array(peak_indices[1:])[np.diff(peak_indices) > 0.3 * RATE] / RATE).tolist()


def write_media(path, *tracks, video_seconds=0, rate=48_000, options=None):
    """Encode `tracks` with the usual codec for the suffix of `path`. The video starts at 0."""
    tracks = [track if isinstance(track, Track) else Track(track) for track in tracks]
    with av.open(path, "w", options=options) as container:
        packets = _encode_video(container, video_seconds) if video_seconds else []
        for track in tracks:
            packets += _encode_audio(container, CODECS[path.suffix[1:]], track, rate)
        for packet in sorted(packets, key=lambda packet: (packet.pts or 0) * packet.time_base):
            container.mux(packet)
    return path


def write_wav(path, samples, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.size // len(samples), 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(samples * 32768).astype(np.int16).tobytes())
    return path


def zero_bytes(path, fraction, size):
    content = bytearray(path.read_bytes())
    start = int(len(content) * fraction)
    content[start : start + size] = bytes(size)
    path.write_bytes(content)
    return path


def truncate(path, fraction):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * fraction) | 1])
    return path


def _encode_video(container, seconds):
    stream = container.add_stream("mpeg4", rate=5, width=32, height=32)
    frames = [av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8)) for _ in range(5 * seconds)]
    return [packet for frame in [*frames, None] for packet in stream.encode(frame)]


def _encode_audio(container, codec, track, rate):
    layout = "mono" if track.samples.ndim == 1 else "stereo"
    stream = container.add_stream(codec, rate=rate, layout=layout)
    if track.is_default:
        stream.disposition = av.stream.Disposition.default
    frame = av.AudioFrame.from_ndarray(track.samples.astype(np.float32).reshape(1, -1), "flt", layout)
    frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
    packets = [*stream.encode(frame), *stream.encode(None)]
    for packet in packets if track.map_time else ():
        packet.pts = packet.dts = round(
            track.map_time(float(packet.pts * packet.time_base)) / packet.time_base
        )
    return packets
