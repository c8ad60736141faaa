"""A complete training run: from utterances to `model.keras` in an output directory."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import keras

from tf_rnnt.alignment.topology import get_topology
from tf_rnnt.config import Config
from tf_rnnt.data.batching import Batches, Examples
from tf_rnnt.data.corpus import Utterance
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.data.texts import TranscriptValidator
from tf_rnnt.data.worker_pool import WorkerPool
from tf_rnnt.errors import InputError
from tf_rnnt.models.fine_tuning import create_fine_tuner
from tf_rnnt.models.fitting import use_precision
from tf_rnnt.models.saving import copy_to_float32, save_model
from tf_rnnt.models.tokenizer import Tokenizer
from tf_rnnt.models.transducer import Transducer
from tf_rnnt.text.normalization import normalize
from tf_rnnt.train import fingerprints, frozen, hardware, run_directory
from tf_rnnt.train.cluster import Cluster, connect_cluster
from tf_rnnt.train.distributed_input import DistributedInput
from tf_rnnt.train.error_translation import translate_errors
from tf_rnnt.train.loop import run_training_loop
from tf_rnnt.train.optimizer import make_optimizer
from tf_rnnt.train.run_directory import AUDIO_HASH, HOLD_OUT, MODEL_FILE, TOKENIZER, Record
from tf_rnnt.train.validation import split_corpus, warn_of_leakage
from tf_rnnt.train.vocabulary import sample_vocabulary_texts

AUDIO_SAMPLE_SIZE = 200  # utterances of each corpus that are decoded before training starts

log = logging.getLogger(__name__)


def train(
    config: Config,
    utterances: Sequence[Utterance],
    validation: Sequence[Utterance] | None,
    out: Path,
    init: Transducer | None = None,
    new_vocabulary: bool = False,
    skip: bool = False,
) -> Path:
    """Train into the directory `out`, resuming from its checkpoint if it has one. Return the model's path.

    validation: if None, part of `utterances` is held out, and a resumed run keeps that split.
    init: the model whose weights training starts from.
    new_vocabulary: learn a new vocabulary instead of keeping that of `init`.
    skip: count and omit invalid utterances, instead of raising `InputError`.
    """
    if config.training.freeze_encoder and init is None:
        raise InputError("training.freeze_encoder needs a trained encoder; name a model with --init")
    cluster = connect_cluster()
    hardware.warn_of_unused_gpus()

    with translate_errors(out, cluster), ExitStack() as stack:
        stored, hold_out = cluster.run_on_chief(lambda: run_directory.read_started_record(out)), None
        if validation is None:
            hold_out, (utterances, validation) = split_corpus(utterances, config.training.seed, stored)
        listings = [utterances, validation] if validation else [utterances]
        record = run_directory.create_record(config, utterances, init, new_vocabulary)
        record[HOLD_OUT] = hold_out
        _require_consensus(record, cluster)

        def acquire_lock() -> bool:
            lock = run_directory.lock_run_directory(out, record)
            if is_finished := cluster.run_on_chief(lambda: stack.enter_context(lock)):
                cluster.run_on_chief(lambda: run_directory.require_same_audio(out, utterances))
            return is_finished

        if cluster.run_on_chief(lambda: run_directory.check_run_directory(out, record)):
            acquire_lock()  # on exit, it deletes the checkpoint that a killed run may have left
            log.info("%s is already trained with these settings.", out / MODEL_FILE)
            return out / MODEL_FILE
        cluster.run_on_chief(lambda: run_directory.warn_of_changed_audio(out, record, utterances))
        warn_of_leakage(utterances, validation, record, stored)
        _check_transcripts(utterances)

        texts, tokenizer = [TranscriptValidator(listing) for listing in listings], None
        if init is None or new_vocabulary or not init.has_head:
            record[TOKENIZER] = cluster.run_on_chief(lambda: _get_tokenizer(config, utterances, texts, out))
            tokenizer = Tokenizer.from_config(record[TOKENIZER])

        pool = stack.enter_context(closing(WorkerPool(hardware.resolve_reader_count(config.training))))
        is_frozen = config.training.freeze_encoder
        caches_frames = is_frozen and init and create_fine_tuner(init).caches_frozen_frames
        sample_size = None if caches_frames else AUDIO_SAMPLE_SIZE  # cached frames need exact lengths
        corpora = [Recordings(listing, skip, sample_size, pool) for listing in listings]
        model = _make_model(config, tokenizer, init, corpora[0], cluster)
        encode, advice = model.tokenizer.encode, "; --new-vocabulary learns another" if init else ""
        topology = get_topology(model.config.loss.topology)
        for corpus, validator in zip(corpora, texts, strict=True):
            frame_counts = model.encoder.count_output_frames(corpus.lengths)
            errors = validator.find_errors(corpus.utterances, encode, topology, frame_counts, advice)
            corpus.reject_invalid(errors, skip)
        length_hash = run_directory.hash_arrays(corpus.lengths for corpus in corpora)
        _require_consensus({"recordings": length_hash}, cluster)
        if acquire_lock():  # another run has finished meanwhile
            return out / MODEL_FILE

        examples: Sequence[Examples] = corpora
        if caches_frames:
            cache = out if cluster.is_chief else Path(stack.enter_context(tempfile.TemporaryDirectory()))
            examples = [frozen.EncodedRecordings(corpus, copy_to_float32(model), cache) for corpus in corpora]
        inputs = [
            DistributedInput(Batches(split, encode, config, split is examples[0], skip, pool), cluster)
            for split in examples
        ]
        with cluster.strategy.scope():
            model.compile(make_optimizer(config.training, len(inputs[0].batches) * config.training.epochs))
            model.optimizer.build(model.trainable_weights)
        _log_start(model, len(corpora[0]), cluster)
        skip_messages = run_training_loop(model, inputs[0], inputs[1] if validation else None, cluster, out)
        cluster.run_on_chief(lambda: _save_finished_run(model, out, record, utterances))
    if skipped := len(skip_messages) + sum(corpus.skipped for corpus in corpora):
        log.warning("Utterances skipped for their audio or text: %d", skipped)
    return out / MODEL_FILE


def _check_transcripts(utterances: Sequence[Utterance]) -> None:
    if not any(normalize(utterance.text) for utterance in utterances):
        raise InputError("there is no text in the training data, so the model would learn to emit nothing")
    if count := sum(not utterance.text.strip() for utterance in utterances):
        log.warning("%d training utterances have no text, and train the model to emit nothing.", count)


def _save_finished_run(model: Transducer, out: Path, record: Record, utterances: Sequence[Utterance]) -> None:
    # Hashed now rather than at the start, which must be fast, and after which files may be repaired.
    run_directory.write_record(out, record | {AUDIO_HASH: fingerprints.hash_audio(utterances)})
    save_model(model, out / MODEL_FILE)


def _get_tokenizer(
    config: Config, utterances: Sequence[Utterance], validators: list[TranscriptValidator], out: Path
) -> Record:
    """Return the config of the tokenizer of the checkpoint in `out`, or of a newly trained one."""
    if stored := run_directory.read_stored_tokenizer(out):
        return stored
    # Characters that only the validation text has join the vocabulary, so that it can be scored.
    sample = sample_vocabulary_texts(utterances, validators[0].words | validators[-1].words, config.text)
    return Tokenizer.from_texts(sample, **config.to_dict()["text"]).get_config()


def _make_model(
    config: Config, tokenizer: Tokenizer | None, init: Transducer | None, corpus: Recordings, cluster: Cluster
) -> Transducer:
    keras.utils.set_random_seed(config.training.seed)
    with cluster.strategy.scope(), use_precision(hardware.resolve_precision(config.training)):
        if init:
            return create_fine_tuner(init).create_model(config, tokenizer)
        assert tokenizer is not None
        model = Transducer(config, tokenizer)
    model.adapt(corpus.sample())
    return model


def _require_consensus(record: Record, cluster: Cluster) -> None:
    """Raise on every worker if any worker's `record` differs from the chief's."""
    records = cluster.all_gather(record)
    for rank, other in enumerate(records):
        if keys := run_directory.describe_differences(records[0], other):
            raise InputError(f"worker {rank} differs from the chief in: {keys}; all workers must match")


def _log_start(model: Transducer, utterance_count: int, cluster: Cluster) -> None:
    count = f"{cluster.replica_count} devices" if cluster.replica_count > 1 else "one device"
    devices = f"{count}: {'; '.join(cluster.all_gather(hardware.describe_devices()))}"
    size = f"{model.count_params():,} parameters on {utterance_count} utterances"
    log.info("Training %s, in %s on %s.", size, model.dtype_policy.name, devices)
    log.info("The first step compiles the model, which takes minutes for a large one.")
