"""Has Kaldi train a monophone model on a recipe's frontal beams, and align those at every theta.

It stands in for a user's own steps/train_mono.sh and steps/align_si.sh, which conda-forge's Kaldi
lacks, and leaves the files that they would. Kaldi's programs must be on the PATH.
"""

import argparse
import subprocess
from pathlib import Path

import frontend
from frontend.asr.lexicon import phone_set, read_lexicon
from frontend.files import write_text
from frontend.interop.kaldi import read_values, write_table

TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> {phones} </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.75 <Transition> 1 0.25 </State>
<State> 1 <PdfClass> 1 <Transition> 1 0.75 <Transition> 2 0.25 </State>
<State> 2 <PdfClass> 2 <Transition> 2 0.75 <Transition> 3 0.25 </State>
<State> 3 </State> </TopologyEntry> </Topology>
"""
ALIGN = "gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=15 --retry-beam=80"


def kaldi(command, folder):
    """The output of a shell command, run in `folder`."""
    shell = ["bash", "-o", "pipefail", "-c", command]
    result = subprocess.run(shell, cwd=folder, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise RuntimeError(f"{command}\n{result.stderr}")
    return result.stdout


def write_language(lexicon, folder):
    """Phone 1 is silence, which may come before and after any word."""
    phones = {phone: k + 1 for k, phone in enumerate(phone_set(lexicon))}
    words = {word: k + 1 for k, word in enumerate(sorted(lexicon))}
    arcs, free = ["0 1 0 0 0.693", "0 2 0 0 0.693", "2 1 1 0"], 3
    for word, variants in lexicon.items():
        for *first, last in variants:
            state, output = 1, words[word]
            for phone in first:
                arcs.append(f"{state} {free} {phones[phone]} {output}")
                state, output, free = free, 0, free + 1
            arcs += [f"{state} {end} {phones[last]} {output} 0.693" for end in (1, 2)]
    write_text(folder / "L.txt", "\n".join([*arcs, "1\n"]))
    write_text(folder / "topo", TOPOLOGY.format(phones=" ".join(map(str, phones.values()))))
    kaldi("fstcompile L.txt | fstarcsort --sort_type=olabel > L.fst", folder)
    return words


def prepare(cuts, name, words, folder):
    frontend.to_kaldi(cuts, folder / name)
    texts = read_values(folder / name / "text")
    numbers = {key: " ".join(str(words[w]) for w in text.split()) for key, text in texts.items()}
    write_table(folder / name / "text.int", numbers)
    for command in (
        "compute-mfcc-feats --config=../mfcc.conf scp:wav.scp ark,scp:mfcc.ark,mfcc.scp",
        "compute-cmvn-stats --spk2utt=ark:spk2utt scp:mfcc.scp ark:cmvn.ark",
        "apply-cmvn --utt2spk=ark:utt2spk ark:cmvn.ark scp:mfcc.scp ark:normalized",
        "add-deltas ark:normalized ark:feats",
    ):
        kaldi(command, folder / name)


def train_and_align(training, aligned, lexicon, folder, iterations=20, gaussians=1000):
    words = write_language(lexicon, folder)
    write_text(folder / "mfcc.conf", "--use-energy=false  # As in most of Kaldi's recipes.\n")
    prepare(training, "train", words, folder)
    prepare(aligned, "all", words, folder)
    kaldi("gmm-init-mono --train-feats=ark:train/feats topo 39 final.mdl tree", folder)
    for name in ("train", "all"):
        graphs = f"compile-train-graphs tree final.mdl L.fst ark:{name}/text.int ark:{name}/graphs"
        kaldi(graphs, folder)
    kaldi("align-equal-compiled ark:train/graphs ark:train/feats ark:ali", folder)
    for iteration in range(iterations):
        if iteration:
            kaldi(f"{ALIGN} final.mdl ark:train/graphs ark:train/feats ark:ali", folder)
        size = round(gaussians * min(1, 1.3 * iteration / iterations))
        kaldi("gmm-acc-stats-ali final.mdl ark:train/feats ark:ali sums", folder)
        options = f"--power=0.25 --min-gaussian-occupancy=3 --mix-up={size}"
        kaldi(f"gmm-est {options} final.mdl sums final.mdl", folder)
    kaldi(f"{ALIGN} final.mdl ark:all/graphs ark:all/feats ark:- | gzip > ali.1.gz", folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", type=Path, help="a recipe's folder, after stage 4")
    parser.add_argument("folder", type=Path, help="for Kaldi's model")
    options = parser.parse_args()
    cuts = frontend.load_cuts(options.experiment / "beams/train.jsonl.gz")
    facing = cuts.filter(lambda cut: cut.supervisions[0].angle == 0)
    lexicon = read_lexicon(options.experiment / "hmm/lexicon.txt")
    train_and_align(facing, cuts, lexicon, options.folder)


if __name__ == "__main__":
    main()
