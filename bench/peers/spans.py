"""The spans and fit-spans jobs: spaCy's tagger, 10 gazetteer LFs, 6 heuristic LFs and skweak's HMM.

The LFs are not tuned for accuracy; they provide a workload comparable to examples/news.
"""

import itertools
import json
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import spacy
from skweak.base import CombinedAnnotator
from skweak.gazetteers import GazetteerAnnotator, Trie
from skweak.generative import HMM
from skweak.heuristics import FunctionAnnotator
from spacy.tokens import Doc, Span

from peers.measurement import Record, measure_job, measure_labeling
from peers.options import JobOptions
from readers import read_conll_sentences, read_lines

SPACY_MODEL = "en_core_web_sm"
UNUSED_COMPONENTS = ["parser", "senter", "ner", "lemmatizer", "attribute_ruler"]
BATCH_SIZE = 256
ENTITY_TYPES = ["PER", "LOC", "ORG", "MISC"]
# The prefix of each file name is its entity type.
GAZETTEER_FILES = [
    "per_athletes_freebase.txt.gz",
    "per_politicians_freebase.txt.gz",
    "per_wikidata.txt.gz",
    "loc_countries.txt",
    "loc_gate.txt",
    "loc_geonames.txt",
    "org_wikipedia.txt.gz",
    "org_sports_teams_freebase.txt.gz",
    "misc_country_adjectives_gate.txt",
    "misc_sports_leagues_freebase.txt",
]
ORGANIZATION_SUFFIXES = {"inc", "corp", "co", "ltd", "plc", "bank", "group", "party", "council"}
EVENT_SUFFIXES = {"cup", "open", "league", "championship", "games", "prix"}


def read_gazetteer(path: Path) -> list[str]:
    return [line.decode().strip() for line in read_lines(path)]


def build_gazetteer_lf(path: Path) -> GazetteerAnnotator:
    entity_type = path.name.split("_")[0].upper()
    phrases = [entry.split() for entry in read_gazetteer(path)]
    if entity_type in ("PER", "ORG"):  # their single-token entries have low precision
        phrases = [phrase for phrase in phrases if len(phrase) > 1]
    is_case_sensitive = entity_type != "LOC"  # locations in datelines are uppercase
    return GazetteerAnnotator(path.name.split(".")[0], {entity_type: Trie(phrases)}, is_case_sensitive)


def find_proper_noun_spans(doc: Doc) -> Iterator[Span]:
    for is_proper_noun, group in itertools.groupby(doc, lambda token: token.tag_.startswith("NNP")):
        if is_proper_noun:
            tokens = list(group)
            yield doc[tokens[0].i : tokens[-1].i + 1]


def build_heuristic_lf(name: str, entity_type: str, predicate: Callable[[Span], bool]) -> FunctionAnnotator:
    """Returns an LF that votes entity_type on each maximal proper noun span that satisfies predicate."""
    return FunctionAnnotator(
        name, lambda doc: [(span.start, span.end, entity_type) for span in find_proper_noun_spans(doc) if predicate(span)]
    )


def get_lowercase_token(doc: Doc, index: int) -> str:
    return str(doc[index].lower_) if 0 <= index < len(doc) else ""


def build_annotator(gazetteer_directory: Path) -> Callable[[Iterable[str]], Iterator[Doc]]:
    """Returns a function that tags texts and applies all 16 LFs."""
    pipeline = spacy.load(SPACY_MODEL, exclude=UNUSED_COMPONENTS)
    first_names = set(read_gazetteer(gazetteer_directory / "per_first_names.txt"))
    lfs = [
        *(build_gazetteer_lf(gazetteer_directory / name) for name in GAZETTEER_FILES),
        build_heuristic_lf("first_name", "PER", lambda span: 1 < len(span) < 4 and span[0].text in first_names),
        build_heuristic_lf("speaker", "PER", lambda span: len(span) < 3 and get_lowercase_token(span.doc, span.end) in ("said", "told")),
        build_heuristic_lf("location_preposition", "LOC", lambda span: get_lowercase_token(span.doc, span.start - 1) in ("in", "near")),
        build_heuristic_lf("organization_suffix", "ORG", lambda span: len(span) > 1 and span[-1].lower_ in ORGANIZATION_SUFFIXES),
        build_heuristic_lf("acronym", "ORG", lambda span: 2 < len(span.text) < 5 and span.text.isupper()),
        build_heuristic_lf("event_suffix", "MISC", lambda span: len(span) > 1 and span[-1].lower_ in EVENT_SUFFIXES),
    ]
    annotator = CombinedAnnotator()
    for lf in lfs:
        annotator.add_annotator(lf)
    return lambda texts: map(annotator, pipeline.pipe(texts, batch_size=BATCH_SIZE))


def run_fit_job(options: JobOptions) -> None:
    """Measures the HMM fit, excluding tagging and voting, and saves the model for run_labeling_job."""
    annotate_texts = build_annotator(options.data_directory / "gazetteers")
    docs = list(annotate_texts(read_conll_sentences(options.input_path)))
    hmm = HMM("hmm", ENTITY_TYPES)

    def fit_model() -> int:
        hmm.fit(docs)
        return len(docs)

    measure_job(options.job_name, fit_model)
    options.model_directory.mkdir(parents=True, exist_ok=True)
    options.hmm_path.write_bytes(pickle.dumps(hmm))


def run_labeling_job(options: JobOptions) -> None:
    annotate_texts = build_annotator(options.data_directory / "gazetteers")
    hmm = pickle.loads(options.hmm_path.read_bytes())

    def label_batch(texts: list[str]) -> list[Record]:
        return [
            {"spans": [[span.start_char, span.end_char, span.label_] for span in hmm(doc).spans["hmm"]]} for doc in annotate_texts(texts)
        ]

    measure_labeling(
        options, label_batch, batch_size=BATCH_SIZE, decode_record=json.loads, encode_record=lambda record: json.dumps(record).encode()
    )
