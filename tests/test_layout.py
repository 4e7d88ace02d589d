import ast
import graphlib
import re
from pathlib import Path

import pytest

import lacuna_eval
from lacuna_eval.evaluation.catalogue import ALL_METRICS
from lacuna_eval.formats.splits import SPLITS

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "lacuna_eval": ROOT / "lacuna_eval",
    "lacuna_builders": ROOT / "builders/lacuna_builders",
    "lacuna_cli": ROOT / "scripts/lacuna_cli",
}


@pytest.fixture(scope="module")
def imports():
    """Of each of our modules, those of ours that it imports, inside functions too."""
    files = {
        ".".join([package, *path.relative_to(folder).with_suffix("").parts]).removesuffix(
            ".__init__"
        ): path
        for package, folder in FOLDERS.items()
        for path in folder.rglob("*.py")
    }

    def imported(node):
        if isinstance(node, ast.Import):
            return [each.name for each in node.names]
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            if node.module == "lacuna_eval":  # which imports a name's own module on its first use
                homes = (
                    lacuna_eval._IMPORTED_ON_USE.get(each.name, "errors") for each in node.names
                )
                return [f"lacuna_eval.{home}" for home in homes]
            inner = [f"{node.module}.{each.name}" for each in node.names]
            return [name if name in files else node.module for name in inner]
        return []

    def of(module, path):
        tree = ast.parse(path.read_bytes())
        if module == "lacuna_eval.evaluation.benchmark":  # its interface names its callers' types
            tree.body = [each for each in tree.body if not isinstance(each, ast.If)]
        return {name for node in ast.walk(tree) for name in imported(node)} & files.keys()

    return {module: of(module, path) for module, path in files.items()}


def test_imports_follow_the_layers_of_the_architecture_guide(imports):
    guide = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| (\d+) \| (.*?) \|", guide, re.MULTILINE)
    layers = {name: int(layer) for layer, cell in rows for name in re.findall(r"`(\w+)", cell)}

    def layer(module):
        package, _, inner = module.partition(".")
        return layers[inner.partition(".")[0] if package == "lacuna_eval" and inner else package]

    upward = [(a, b) for a, used in imports.items() for b in used if layer(b) > layer(a)]
    assert imports["lacuna_eval.evaluation.truth"] and not upward


def test_every_file_that_the_developers_guides_name_exists():
    files = [path.as_posix() for path in (*sources(), *ROOT.glob("tests/*.py"))]
    for page in ("architecture", "development"):
        for name in re.findall(r"`([\w/]+\.py)`", (ROOT / f"docs/{page}.md").read_text()):
            assert any(file.endswith(f"/{name}") for file in files), name


def test_no_modules_import_each_other(imports):
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_no_packages_import_each_other(imports):
    def part(module):
        return ".".join(module.split(".")[:2])

    parts = {part(module): set() for module in imports}
    for module, used in imports.items():
        parts[part(module)] |= {part(each) for each in used} - {part(module)}
    assert len(list(graphlib.TopologicalSorter(parts).static_order())) == len(parts)


def sources():
    folders = (*FOLDERS.values(), ROOT / "scripts")
    return {path: path.read_text() for folder in folders for path in folder.rglob("*.py")}


def test_every_metric_that_the_source_names_is_declared():
    families = "|".join({name.partition(".")[0] for name in ALL_METRICS})
    named = {
        name
        for text in sources().values()
        for name in re.findall(rf'"((?:(?:{families})\.|people_)[a-z0-9_.]*[a-z0-9])"', text)
    }
    assert "residue.worst" in named
    of_lacuna_rtt = {"accuracy.before", "accuracy.after"}
    of_validation, files = {"accuracy.retain.mh"}, {"localization.json"}
    assert named - set(ALL_METRICS) == of_lacuna_rtt | of_validation | files


def files_with(pattern):
    texts = sources() | {path: path.read_text() for path in (ROOT / "cards").glob("*.*ml")}
    texts |= {path: path.read_text() for path in (ROOT / "cards").glob("*.md")}
    found = (path for path, text in texts.items() if re.search(pattern, text))
    return {f"{path.parent.name}/{path.name}" for path in found}


def test_the_kinds_of_benchmark_and_of_protocol_are_told_apart_in_one_place_each():
    stored = {"formats/manifest.py", "formats/results.py"}  # which say what a file holds
    assert files_with(r"(manifest|release|self)\.kind\b") == stored
    assert files_with(r"manifest\.kit\b|results\.benchmark\b") == {"benchmarks/__init__.py"}
    assert not files_with(r"isinstance\(.*Benchmark")
    assert files_with(r"injection\.protocol\b") == {"protocols/__init__.py"}


def test_no_split_is_named_by_a_bare_string():
    names = "|".join(SPLITS)
    of_lessons = {"lessons/skills.py", "lacuna_builders/general.py"}  # kinds of lesson
    of_tables = {
        f"baseline/{each}.py" for each in ("claims", "request_pages", "tables")
    }  # headings
    others = {"formats/splits.py", "scripts/check_older_libraries.py"}  # which runs without us
    assert files_with(f'"({names})"[^:]') - of_lessons - of_tables - others <= {"cards/dataset.md"}


def test_the_shortcuts_have_one_entry_point(imports):
    fast = "lacuna_eval.models.fast"
    outside = (used for module, used in imports.items() if not module.startswith(fast))
    assert {name for used in outside for name in used if name.startswith(fast)} == {fast}


def test_no_loop_hides_an_if():
    assert not files_with(r"for .* in (.* if .* else \(\):|\(\) if )|yield from .* else \(\)")


def test_float64_is_made_only_where_a_device_has_it():
    made = r"(?<!\.cpu\(\))\.double\(\)"
    assert {path.name for path, text in sources().items() if re.search(made, text)} == {
        "devices.py"
    }


def test_no_method_or_locator_can_reach_the_truth(imports):
    reached, due = set(), {name for name in imports if name.startswith("lacuna_eval.unlearn")}
    while due:
        reached |= due
        due = {each for name in due for each in imports[name]} - reached
    assert "lacuna_eval.release.opening" in reached
    assert not reached & {"lacuna_eval.evaluation.truth", "lacuna_eval.localization.inputs"}


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, file, anchor)
