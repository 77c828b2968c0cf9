"""Stage 5: fit the RTF filters, suppression weights and gain tables, and save the model."""

import logging
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from frontend.asr.features import Mfcc
from frontend.asr.hmm import Hmm, Mixtures
from frontend.asr.lexicon import Lexicon, read_lexicon
from frontend.asr.recognizer import Aligner
from frontend.asr.train import Utterance, train_hmm
from frontend.dereverb.decay import RoomDecay
from frontend.dereverb.orientation import OrientationModel
from frontend.dereverb.rtf_filter import corrected_envelope
from frontend.model import save_model
from frontend.parallel import Workers, parallel_map
from frontend.recipe.align import ADAPTATION_ITERATIONS
from frontend.recipe.alignments import Alignments
from frontend.recipe.experiment import Experiment
from frontend.recipe.groups import Aligned, angle_groups, kaldi_groups, mixture
from frontend.recipe.room import room_decay, true_envelope
from frontend.signal import SAMPLING_RATE
from frontend.signal.bands import BANDS
from frontend.signal.stft import Stft
from frontend.training.example import Example
from frontend.training.gains import fit_equalizer, fit_gain_table
from frontend.training.rtf_filter import fit_filter
from frontend.training.weights import fit_weights, suppressed_fbank

log = logging.getLogger(__name__)

_RECORDED_SETTINGS = (
    "format language rt60 snr smallest_room largest_room distances thetas directivity_spread "
    "one_microphone_share blind fit_utterances search_seconds seed"
)


@dataclass(frozen=True)
class _Fitter:
    """The filter is fitted against `reverberant`, and the weights against `clean`."""

    room: RoomDecay
    lexicon: Lexicon
    reverberant: Hmm
    clean: Hmm
    seconds: float

    def examples(self, group: Aligned) -> list[Example]:
        examples = []
        for cut, states in group:
            samples, labels = cut.load_audio(), cut.supervisions[0]
            envelope = self.room.envelope(samples, Stft(SAMPLING_RATE))
            examples.append(
                Example(
                    samples,
                    labels.text.split(),
                    states,
                    envelope,
                    (labels.utterance, labels.distance),
                    labels.speaker,
                )
            )
        return examples

    def sample(self, group: Aligned) -> list[Example]:
        """The first `seconds` of the group: a few minutes settle eight parameters."""
        count = int(np.searchsorted(np.cumsum([cut.duration for cut, _ in group]), self.seconds))
        return self.examples(group[: count + 1])

    def strengths(self, group: Aligned) -> np.ndarray:
        return fit_filter(
            self.sample(group), self.reverberant, Aligner(self.reverberant, self.lexicon)
        )

    def strengths_against(self, mixtures: Mixtures, mfcc: Mfcc, group: Aligned) -> np.ndarray:
        """Another toolkit's model, whose alignments are kept as they are."""
        return fit_filter(self.sample(group), mixtures, None, mfcc)

    def weights(self, job: tuple[Aligned, np.ndarray | None]) -> np.ndarray:
        """With the response that the strengths correct, or without them the true one."""
        group, strengths = job
        examples = [
            replace(
                e,
                envelope=true_envelope(cut)
                if strengths is None
                else corrected_envelope(e.envelope, strengths),
            )
            for e, (cut, _) in zip(self.sample(group), group, strict=False)
        ]
        return fit_weights(examples, self.clean)

    def gains(self, reference: Aligned, group: Aligned) -> tuple[np.ndarray, np.ndarray]:
        facing, turned = self.examples(reference), self.examples(group)
        return fit_equalizer(facing, turned), fit_gain_table(facing, turned)

    def with_suppressed_hmm(self, reference: Aligned, jobs: Workers) -> _Fitter:
        """Without dry speech, the cleanest to be had is frontal speech after plain subtraction."""
        utterances = [
            Utterance("", e.words, len(e.states), suppressed_fbank(e, np.ones(BANDS)).clone)
            for e in self.examples(reference)
        ]
        return replace(
            self,
            clean=train_hmm(
                utterances, self.lexicon, ADAPTATION_ITERATIONS, 1, jobs, self.reverberant
            ),
        )


def fit(experiment: Experiment) -> None:
    config, jobs, source = experiment.config, experiment.workers, experiment.folder(4)
    states = Alignments(source / "states.ark")
    cuts = experiment.cuts(3, "train").filter(lambda cut: cut.id in states)
    by_angle = angle_groups(cuts, lambda cut: states[cut.id], config.fit_utterances)
    groups, zero = list(by_angle.values()), list(by_angle).index(0)
    reverberant = Hmm.load(source / "reverberant.safetensors")
    clean = Hmm.load(source / "dry.safetensors") if config.simulated else reverberant
    lexicon = read_lexicon(source / "lexicon.txt")
    fitter = _Fitter(
        room_decay(experiment, cuts), lexicon, reverberant, clean, config.search_seconds
    )
    if not config.simulated:
        fitter = fitter.with_suppressed_hmm(groups[zero], jobs)

    aligned, fit_strengths = groups, fitter.strengths
    if config.kaldi_model:
        theirs, mixtures, mfcc = kaldi_groups(experiment, cuts)
        aligned = list(theirs.values())
        fit_strengths = partial(fitter.strengths_against, mixtures, mfcc)
        log.info("  filters and gains are fitted against Kaldi's %d pdfs", len(mixtures.weights))
    strengths = np.array(list(parallel_map(fit_strengths, aligned, jobs, "RTF filters")))
    # What frontal speech gains from a filter is due to the HMM's imperfection, not to orientation.
    strengths -= strengths[zero].copy()
    searches = [(mixture(groups), strengths[zero]), *zip(groups, strengths, strict=True)]
    searches += [(group, None) for group in groups if config.simulated]
    pooled, *weights = parallel_map(fitter.weights, searches, jobs, "suppression weights")
    gains = parallel_map(partial(fitter.gains, aligned[zero]), aligned, jobs, "gain tables")
    equalizers, tables = map(np.array, zip(*gains, strict=True))
    model = OrientationModel(
        room=fitter.room,
        thetas=np.array(list(by_angle)),
        strengths=strengths,
        weights=np.array(weights[: len(groups)]),
        response_weights=np.array(weights[-len(groups) :]),
        pooled_weights=pooled,
        equalizers=equalizers,
        gain_tables=tables,
    )
    beamformed = any(cut.num_channels > 1 for cut in experiment.cuts(2, "train"))
    settings = config.model_dump(mode="json", include=set(_RECORDED_SETTINGS.split()))
    if not config.simulated:
        settings = {
            name: settings[name]
            for name in ("format", "language", "fit_utterances", "search_seconds")
        }
    save_model(experiment.folder(5), model, ["delay-and-sum"] * beamformed, settings)
    log.info("  the model is in %s", experiment.folder(5))
