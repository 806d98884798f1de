"""What an invented team stores and asks in a year, week by week, with the right answers."""

import random
from dataclasses import dataclass, field
from itertools import accumulate, product

from bench import corpus, labelled

WEEKS = 52
RECALLS_A_WEEK = 40
SHARE_OF_FACTS, SHARE_CHANGED, SHARE_REWORDED = 0.06, 0.7, 0.1
SHARE_REPEATED, SHARE_PARAPHRASED, SHARE_WITH_TTL = 0.05, 0.03, 0.02

SERVICES = """ledger checkout catalogue courier pantry gateway notifier indexer planner scanner
forecaster importer exporter renderer archiver auditor balancer collector converter dispatcher
enricher harvester inspector matcher messenger packer publisher ranker reconciler recorder reporter
resolver router sampler scheduler shipper signer sorter tracker translator uploader validator
verifier watcher weigher allocator annotator bundler calibrator compactor""".split()
NAMES = {
    "database": "Postgres MySQL SQLite MongoDB Cassandra DynamoDB".split(),
    "queue": "Kafka RabbitMQ NATS SQS Pulsar Redis".split(),
    "language": "Python Go Rust Kotlin Elixir TypeScript".split(),
    "region": "eu-west-1 eu-central-1 us-east-2 ap-south-1 ca-central-1".split(),
    "log level": "debug info warning error trace".split(),
    "owning team": "Platform Payments Logistics Growth Storefront".split(),
}
NUMBERS = {
    "port": "",
    "request timeout": " seconds",
    "memory limit": " MB",
    "replica count": "",
    "retry limit": "",
    "batch size": " rows",
    "cache lifetime": " minutes",
    "connection pool size": "",
    "rate limit": " requests a minute",
    "log retention": " days",
    "upload limit": " MB",
    "shutdown grace period": " seconds",
}
REWORDINGS = (
    "We changed {0}'s {1} to {2}.",
    "As of this week, the {0} service has {2} as its {1}.",
    "{0}: {1} updated, it was {3} and is {2} from now on.",
    "After the incident review we set the {1} for {0} to {2}.",
    "The {0} service's {1} is {2} these days.",
    "New {1} for the {0} service: {2}.",
)
HABITS = (
    "use feature flags", "run on spot instances", "compress its responses", "sign its webhooks",
    "need the VPN", "deploy automatically",
)  # fmt: skip


@dataclass(eq=False)
class Note:
    week: int
    fields: dict


@dataclass
class Fact:
    form: str
    """number, name or negation, or reworded if a later value was said in other words."""
    question: str
    values: list[Note]


@dataclass
class Story:
    notes: list[Note] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    replaced: set[Note] = field(default_factory=set)
    """Labelled memories that a later one replaces."""
    recalls: list[list[tuple[str, Note]]] = field(default_factory=list)
    """By week."""
    exams: dict[str, list[tuple[str, list[Note]]]] = field(default_factory=dict)
    """Asked at the end. Any one of the notes is a right answer."""


def story(size, questions):
    chance, told = random.Random(6), Story()
    _add_facts(told, chance, round(size * SHARE_OF_FACTS))
    by_label = {
        memory["id"]: Note(chance.randrange(WEEKS), labelled.as_stored(memory))
        for memory in labelled.memories()[: size // 4]
    }
    for memory in labelled.memories()[: size // 4]:
        if old := by_label.get(memory.get("replaces")):
            new = by_label[memory["id"]]
            old.week, new.week = sorted(chance.sample(range(WEEKS), 2))
            told.replaced.add(old)
    told.notes += by_label.values()
    prose = _prose(chance, round((size - len(told.notes)) * 1.01))  # a few are duplicates
    told.notes += prose
    lasting = [note for note in prose if "ttl_seconds" not in note.fields]
    for note in chance.sample(lasting, round(size * SHARE_REPEATED)):
        told.notes.append(_later(chance, note, f"Note: {note.fields['content']}"))
    for note in chance.sample(lasting, round(size * SHARE_PARAPHRASED)):
        told.notes.append(_later(chance, note, f"As we found before, {note.fields['content']}"))
    chance.shuffle(lasting)  # this is now the order of popularity
    told.recalls = [_recalls(chance, lasting, week) for week in range(WEEKS)]
    used = list(dict.fromkeys(note for week in told.recalls for _, note in week))
    prompts = [p for half in (*labelled.HALVES, labelled.FRESH) for p in labelled.prompts(half)]
    told.exams = {
        "labelled prompts": [
            (prompt["prompt"], [by_label[id] for id in prompt["memories"]])
            for prompt in prompts
            if prompt["memories"] and by_label.keys() >= set(prompt["memories"])
        ],
        "used notes": [(_hint(chance, n), [n]) for n in chance.sample(used, questions)],
        "any note": [(_hint(chance, n), [n]) for n in chance.sample(lasting, questions)],
        "facts": [(f.question, f.values[-1:]) for f in chance.sample(told.facts, questions)],
    }
    return told


def _add_facts(told, chance, count):
    subjects = list(product(SERVICES, [*NUMBERS, *NAMES, *HABITS]))
    for service, topic in chance.sample(subjects, min(count, len(subjects))):
        changes = chance.randint(1, 3) if chance.random() < SHARE_CHANGED else 0
        if topic in HABITS:
            form, question = "negation", f"Does the {service} service {topic}?"
            verbs = chance.sample(["does", "does not"], 2)[: changes + 1]
            said = [f"The {service} service {verb} {topic}." for verb in verbs]
        else:
            form = "number" if topic in NUMBERS else "name"
            question = f"What is the {service} service's {topic}?"
            choices = NAMES.get(topic) or [f"{n}{NUMBERS[topic]}" for n in range(2, 999)]
            values = chance.sample(choices, changes + 1)
            said = [f"The {topic} of the {service} service is {value}." for value in values]
            if changes and chance.random() < SHARE_REWORDED:
                wording = random.Random(service + topic).choice(REWORDINGS)
                form, said[-1] = "reworded", wording.format(service, topic, *values[:-3:-1])
        weeks = sorted(chance.sample(range(WEEKS), len(said)))
        notes = [Note(week, {"content": text}) for week, text in zip(weeks, said, strict=True)]
        told.facts.append(Fact(form, question, notes))
        told.notes += notes


def _prose(chance, count):
    notes = []
    for position, (text, file) in enumerate(corpus.sentences(count)):
        importance = chance.choices([1, 2, 3, 4, 5], [5, 15, 65, 14, 1])[0]
        fields = {"content": text, "session_id": file, "importance": importance}
        if chance.random() < SHARE_WITH_TTL:
            fields["ttl_seconds"] = chance.randint(1, 60) * 86400
        notes.append(Note(position * WEEKS // count, fields))
    return notes


def _later(chance, note, content):
    return Note(chance.randint(note.week, WEEKS - 1), {"content": content})


def _recalls(chance, by_popularity, week):
    """Zipf's law: the first is asked for twice as often as the second."""
    known = [note for note in by_popularity if note.week <= week]
    weights = list(accumulate(1 / rank for rank in range(1, len(known) + 1)))
    asked = chance.choices(known, cum_weights=weights, k=RECALLS_A_WEEK)
    return [(_hint(chance, note), note) for note in asked]


def _hint(chance, note):
    """Three of its words, out of order: vague enough for ranking to matter."""
    words = [word for word in note.fields["content"].split() if len(word) > 3]
    return " ".join(chance.sample(words, min(3, len(words)))) or note.fields["content"]
