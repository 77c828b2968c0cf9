"""The localiser of Takeda and Komatani (2016): their Table 2, or your own recordings and labels."""

import argparse

from frontend.recipe.networks.labelled import label_file, train_on_labels
from frontend.recipe.networks.nao_table import Table
from frontend.recipe.networks.sounds import sound_files
from frontend.training.activators import Schedule


def train(options: argparse.Namespace) -> None:
    network = options.exp / "network.safetensors"
    plan = Schedule(options.steps, options.batch, options.random_start, options.device)
    if options.label:
        print(*label_file(network, options.label), sep="\n")
    elif options.recordings:
        print(train_on_labels(options.recordings, network, plan))
    else:
        training, tested = (sound_files([folder]) for folder in options.speech)
        table = Table(training, options.takes, plan, options.exp)
        print(table.run(tested, options.room, options.nj))
