"""Seeded data and queries, made to meet the places where SQL and SPARQL differ."""

import random
import re

import pandas as pd

from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows
from sosynth.observations.frame import PHASES, as_frame
from sosynth.observations.vocabulary import Vocabulary
from sosynth.repository.staging import StagedPart

BASE = "https://example.org/study/dataset"
START = pd.Timestamp("2024-03-30T20:00")
NAMES = ["P01", "Zoë 😀", "a/b%2F", 'it\'s "x"\\\n', "'); DROP TABLE t; --", "unknown-record-1"]


def rows_of(rng, subject, day=0):
    """States beside numbers, times with and without offsets, labels, episodes and implausible values."""
    offset, rows = rng.choice([None, None, 0, 120, -330]), []
    for index in range(rng.randint(2, 7)):
        time = START + pd.Timedelta(
            days=day, hours=index * rng.choice([1, 7]), microseconds=rng.choice([0, 0, 120_000])
        )
        row = {"subject": subject, "time": time, "offset": offset, "sensor": rng.choice(["", "watch", "M 1"])}
        row |= {
            "label": rng.choice(["", "", "Cook", "Sleep", "Cook+Phone"]),
            "episode": rng.choice(["", "", "visit/1"]),
        }
        match rng.randrange(4):
            case 0:
                row |= {"property": "sensor-state", "state": rng.choice(["ON", "OFF"])}
            case 1:
                row |= {"property": "heart-rate", "value": rng.choice([60, 60.5, 72, 900])}
            case kind:
                time = time.floor("h" if kind == 2 else "D")
                span = {"time": time, "end": time + pd.Timedelta(hours=1 if kind == 2 else 24), "end_offset": offset}
                row |= {"property": rng.choice(["steps", "calories"]), "value": rng.choice([0, 7, 60, 1234]), **span}
        rows.append(row)
    return rows


def stride_of(subject):
    times = [START + pd.Timedelta(milliseconds=125 * index) for index in range(len(PHASES) + 1)]
    row = {"subject": subject, "property": "plantar-force", "sensor": "L1", "episode": "walk", "value": 7.0}
    return [row | {"time": start, "end": end, "label": label} for start, end, label in zip(times, times[1:], PHASES)]  # noqa: B905


def staged_parts(seed):
    """Two data sets. The first has a part in two batches, and an appended one."""
    rng = random.Random(seed)

    def frame(subjects, day=0, extra=()):
        return as_frame(pd.DataFrame([*(row for each in subjects for row in rows_of(rng, each, day)), *extra]))

    first, appended = PartIris.standalone(f"{BASE}/a/1"), PartIris(f"{BASE}/a/2", f"{BASE}/a/1")
    parts = [StagedPart(each, Vocabulary()) for each in (first, appended, PartIris.standalone(f"{BASE}/b/1"))]
    batches = frame(NAMES[:3], extra=stride_of("P01")), frame(NAMES[3:5])
    attributes = pd.DataFrame({"sex": ["female", "male"], "age": ["61", ""]}, index=NAMES[:2])
    additions = [
        (parts[0], SubjectRows(batches[0], attributes, {"P01"})),
        (parts[0], SubjectRows(batches[1])),
        (parts[1], SubjectRows(frame([NAMES[0], NAMES[5]], day=3), earlier=batches[0])),
        (parts[2], SubjectRows(frame(NAMES[:2]), attributes[:1])),
    ]
    for part, rows in additions:
        assert part.add(rows).violations.empty
    return parts


EDGES = [
    *(("o", f"sosa:{name}", to) for name, to in (("hasFeatureOfInterest", "s"), ("observedProperty", "p"))),
    *(("o", f"sosa:{name}", to) for name, to in (("resultTime", "t"), ("phenomenonTime", "i"), ("madeBySensor", "d"))),
    *[("o", "sosa:hasSimpleResult", "v")] * 3,
    *(("o", f"sos:{name}", to) for name, to in (("during", "l"), ("inEpisode", "e"), ("warning", "n"))),
    *((start, "sos:name", "n") for start in "sdlep"),
    *((start, "a", "c") for start in "osl"),
    *(("i", name, to) for name, to in (("sos:period", "n"), ("sos:minutes", "v"), ("sos:week", "n"))),
    *(("l", name, to) for name, to in (("sos:ofSubject", "s"), ("sos:within", "l"), ("prov:startedAtTime", "t"))),
    *(
        ("x", name, to)
        for name, to in (("sos:onDay", "i"), ("sos:sum", "v"), ("sos:count", "v"), ("sos:ofProperty", "p"))
    ),
    ("i", "time:hasBeginning/time:inXSDDateTime", "t"),
    ("i", "(time:hasBeginning|time:hasEnd)/time:inXSDDateTime", "t"),
    ("s", "^sosa:hasFeatureOfInterest", "o"),
    ("s", "attr:sex", "n"),
    ("s", "sos:hasNominalDates", "v"),
    ("l", "sos:inStride/sos:strideSeconds", "v"),
    ("p", "sos:plausibleMaximum", "v"),
    ("p", "rdfs:label", "n"),
    ("c", "rdfs:subClassOf+", "c"),
    *((start, "?q", "v") for start in "osi"),
]
"""A variable is named after the sort of thing that it usually holds."""
CONSTANTS = {
    "v": [
        "60",
        "60e0",
        "60.5",
        "7e0",
        "0",
        "-0e0",
        '"ON"',
        "true",
        '"NaN"^^xsd:double',
        "9223372036854775807",
        '"7"^^xsd:float',
    ],
    "n": ['"P01"', '"hour"', '"Cook"', '"female"', '""', '"it\'s \\"x\\"\\\\\\n"', '"steps"@en', '"o"'],
    "t": [
        f'"2024-03-3{each}"^^xsd:dateTime'
        for each in ("0T21:00:00", "0T21:00:00Z", "1T00:00:00+02:00", "1T11:00:00-05:30")
    ],
    "p": ["prop:steps", "prop:heart-rate", "prop:none"],
    "c": ["sos:Person", "sosa:Observation", "sos:ActivityOccurrence", "sos:Home"],
    "s": [f"<{BASE}/a/1/subject/{name}>" for name in ("P01", "Zo%C3%AB%20%F0%9F%98%80", "Zo%c3%ab", "nobody")],
    "o": [f"<{BASE}/{each}>" for each in ("a/1/o/1", "a/2/o/0", "a/1/o/01", "c/1/o/1")],
    "i": [f"<{BASE}/a/1/interval/2024-03-3{day}T00:00:00/2024-03-31T00:00:00/day>" for day in "01"],
    "g": [f"<{BASE}/a/1>", f"<{BASE}/a/1/implausible>", f"<{BASE}/a/2>", "graph:ontology"],
}
FORMS = {
    "number": [
        *(f"({{number}} {each} {{number}})" for each in "+-*/"),
        *(f"{each}({{number}})" for each in ("ABS", "ROUND", "FLOOR", "CEIL", "-", "xsd:integer", "xsd:double")),
        *(f"{each}({{time}})" for each in ("HOURS", "DAY", "YEAR", "MINUTES", "SECONDS")),
        *("STRLEN({text})", "IF({truth}, {number}, {number})", "COALESCE({number}, {number})", "xsd:decimal({text})"),
    ],
    "text": [
        *(f"{each}({{any}})" for each in ("STR", "STR", "xsd:string", "LANG")),
        *(f"{each}({{text}}, {{text}})" for each in ("CONCAT", "STRBEFORE", "STRAFTER")),
        *(
            "SUBSTR({text}, 2, 9)",
            "SUBSTR({text}, {number})",
            "UCASE({text})",
            "TZ({time})",
            "REPLACE({text}, 'o', '$0\\\\\\\\')",
        ),
    ],
    "time": ["COALESCE({time}, {time})", "xsd:dateTime({text})", "xsd:dateTime(xsd:date({time}))"],
    "truth": [
        *(
            f"({{{sort}}} {each} {{{sort}}})"
            for each in ("=", "!=", "<", ">=")
            for sort in ("number", "time", "text", "any")
        ),
        *(
            "({truth} && {truth})",
            "({truth} || {any})",
            "(!{truth})",
            "(!{any})",
            "BOUND({variable})",
            "BOUND({variable})",
        ),
        *(f"{each}({{any}})" for each in ("isNumeric", "isIRI", "isLiteral", "xsd:boolean")),
        *(f"{each}({{text}}, {{text}})" for each in ("CONTAINS", "STRSTARTS", "STRENDS")),
        *(
            "({any} IN ({any}, {any}))",
            "({number} NOT IN (60, 7))",
            "({any} NOT IN (1, 2, 3, 7e0, 60.5, 'ON', 'P01', prop:steps, true, '2024-03-30T21:00:00Z'^^xsd:dateTime))",
            "sameTerm({any}, {any})",
            "REGEX({text}, '^p|o', 'i')",
        ),
        *("EXISTS {pattern}", "NOT EXISTS {pattern}") * 2,
    ],
    "any": [
        *("{number}", "{text}", "{time}", "{truth}", "DATATYPE({any})", "IRI(STR({any}))", "({time} - {time})"),
        *("IF({any}, {any}, {any})", "COALESCE({any}, {any})", "xsd:date({time})"),
    ],
}
MAX_PATTERNS = 6
"""With more, some queries join millions of rows."""
SORTS = {"number": "v", "text": "n", "time": "t", "truth": "v"}


class QueryGenerator:
    def __init__(self, seed):
        self._rng, self._used, self._count = random.Random(seed), [], 0
        self._patterns_left = MAX_PATTERNS

    def query(self):
        """The text, and whether it fixes the order of the rows."""
        where, roll = self._group(2), self._rng.random()
        if roll < 0.05:
            return f"ASK {where}", False
        if roll < 0.12:
            return f"CONSTRUCT {{ {self._variable()} rdfs:label {self._variable()} . ?o ?p ?s }} WHERE {where}", False
        if roll < 0.3:
            return self._ordered(where), True
        return self._select(where), False

    def _select(self, where):
        rng = self._rng
        keys = list(dict.fromkeys(self._variable() for _ in range(rng.randint(0, 3))))
        if rng.random() < 0.5:
            return f"SELECT {rng.choice(['', 'DISTINCT '])}{' '.join(keys) or '*'} WHERE {where}"
        # Which of several equal or incomparable values is the least is left open, so these are of one kind.
        aggregates = [
            f"COUNT({rng.choice(['*', self._expression('any', 1), 'DISTINCT ' + self._expression('any', 1)])})",
            f"{rng.choice(['SUM', 'AVG'])}({rng.choice(['', 'DISTINCT '])}{self._summand()})",
            f"{rng.choice(['MIN', 'MAX'])}({self._comparable()})",
            f"STRLEN(GROUP_CONCAT({rng.choice(['', 'DISTINCT '])}STR({self._variable()}); SEPARATOR = '--'))",
            f"isLiteral(SAMPLE(STR({self._variable()})))",
        ]
        chosen = rng.sample(aggregates, 2)
        having = rng.choice(["", "", " HAVING (COUNT(*) > 1)"])
        selected = " ".join([*keys, *(f"({each} AS {self._fresh('v')})" for each in chosen)])
        return f"SELECT {selected} WHERE {where}{' GROUP BY ' + ' '.join(keys) if keys else ''}{having}"

    def _ordered(self, where):
        keys = [(self._comparable(), f"?k{index}") for index in range(2)]
        selected = " ".join(f"({expression} AS {name})" for expression, name in keys)
        order = " ".join(f"{self._rng.choice(['ASC', 'DESC'])}({name})" for _, name in keys)
        window = self._rng.choice(["", " LIMIT 5", " OFFSET 2 LIMIT 20"])
        return f"SELECT {self._rng.choice(['', 'DISTINCT '])}{selected} WHERE {where} ORDER BY {order}{window}"

    def _summand(self):
        variable = self._variable("v")
        return self._rng.choice([f"IF(ABS({variable}) < 1e9, {variable}, 1.5)", f"STRLEN(STR({variable}))", "?v"])

    def _comparable(self):
        variable, time = self._variable(), self._variable("t")
        return self._rng.choice(
            [
                f"STR({variable})",
                f"IF(isIRI({variable}), {variable}, ?unbound)",
                f"IF(isNumeric({self._variable('v')}), xsd:double({self._variable('v')}) + 0, 'ON')",
                f"IF(TZ({time}) = '', {time}, ?unbound)",
                f"HOURS({time}) / 7",
            ]
        )

    def _group(self, depth):
        rng, elements = self._rng, [self._triples()]
        for _ in range(rng.randint(0, depth + 1)):
            match rng.randrange(2 if self._patterns_left <= 0 else 10 if depth else 3):
                case 0:
                    elements.append(f"FILTER ({self._expression('truth', 2 if depth else 1)})")
                case 1:
                    sort = rng.choice(list(FORMS))
                    elements.append(f"BIND ({self._expression(sort, 2)} AS {self._fresh(SORTS.get(sort, 'v'))})")
                case 2:
                    elements.append(self._triples())
                case 3 | 4:
                    elements.append(f"OPTIONAL {self._group(depth - 1)}")
                case 5:
                    elements.append(f"{self._group(depth - 1)} UNION {self._group(0)}")
                case 6:
                    elements.append(f"MINUS {self._local_group()}")
                case 7:
                    elements.append(f"GRAPH {rng.choice(['?g', '?g', *CONSTANTS['g']])} {self._group(0)}")
                case 8:
                    outer, self._used = self._used, []
                    subquery = self._select(self._group(depth - 1))
                    self._used = outer + re.findall(r"\?\w+", subquery.partition("WHERE")[0])
                    elements.append(f"{{ {subquery} }}")
                case 9:
                    sorts = rng.sample("vntpso", 2)
                    rows = (
                        " ".join(rng.choice([*CONSTANTS[each], "UNDEF", "UNDEF"]) for each in sorts) for _ in range(3)
                    )
                    elements.append(f"VALUES ({' '.join(map(self._node, sorts))}) {{ ({') ('.join(rows)}) }}")
        return f"{{ {' '.join(elements)} }}"

    def _local_group(self):
        """One whose variables are not seen outside it."""
        outer = list(self._used)
        group, self._used = self._group(0), outer
        return group

    def _triples(self):
        lines = []
        for _ in range(self._rng.randint(1, 2) if self._patterns_left > 1 else 1):
            self._patterns_left -= 1
            known = {name[1] for name in self._used} - {*"vntcq"} or {"o"}
            start, path, end = self._rng.choice([each for each in EDGES if each[0] in known or each[2] in known])
            lines.append(f"{self._node(start, 0.04)} {path} {self._node(end, 0.12)} .")
        return " ".join(lines)

    def _node(self, sort, constant_share=0):
        if sort in CONSTANTS and self._rng.random() < constant_share:
            return self._rng.choice(CONSTANTS[sort])
        self._used.append(f"?{sort}{self._rng.choice(['', '2'] if sort in 'vnt' else [''])}")
        return self._used[-1]

    def _fresh(self, sort):
        self._count += 1
        self._used.append(f"?{sort}_{self._count}")
        return self._used[-1]

    def _variable(self, sort=None):
        return self._rng.choice([each for each in self._used if each[1] == sort] or self._used or ["?o"])

    def _expression(self, sort, depth):
        rng = self._rng
        if sort == "variable":
            return self._variable()
        if sort == "pattern":
            return self._local_group()
        if depth == 0 or (sort != "truth" and rng.random() < 0.3):
            letter = SORTS.get(sort) or rng.choice("vvntps")
            return self._variable(letter) if rng.random() < 0.65 else rng.choice(CONSTANTS[letter])
        first, *rest = rng.choice(FORMS[sort]).split("{")
        return first + "".join(
            self._expression(each.partition("}")[0], depth - 1) + each.partition("}")[2] for each in rest
        )
