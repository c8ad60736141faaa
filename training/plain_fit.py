"""Train with nothing but Keras's `compile` and `fit`: python training/plain_fit.py CORPUS model.keras"""

import argparse
from pathlib import Path

import keras

import tf_rnnt
from tf_rnnt.data.corpus import read_corpus
from tf_rnnt.data.dataset import make_dataset
from tf_rnnt.data.recordings import Recordings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", help="a manifest or a directory")
parser.add_argument("out", type=Path, help="the .keras file to write")
parser.add_argument("--epochs", type=int, default=20)
arguments = parser.parse_args()
if arguments.out.exists() or arguments.out.suffix != ".keras" or not arguments.out.parent.is_dir():
    parser.error(f"{arguments.out}: expected a new .keras file in an existing directory")

recordings = Recordings(read_corpus(arguments.corpus))
tokenizer = tf_rnnt.Tokenizer.from_texts(utterance.text for utterance in recordings.utterances)
model = tf_rnnt.Transducer.from_preset("conformer-tiny", tokenizer=tokenizer)
model.adapt(recordings.sample())  # feature statistics

model.compile(keras.optimizers.AdamW(1e-3))
dataset = make_dataset(recordings, tokenizer.encode, model.config)
model.fit(dataset, epochs=arguments.epochs, shuffle=False)  # the dataset shuffles itself
model.save(arguments.out, overwrite=False)
