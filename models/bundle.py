"""A bundle on disk: opened only when whole, and written all at once or not at all."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import orjson
from pydantic import ValidationError

from models.errors import BundleError
from models.manifest import FORMAT, Manifest

DEFAULT = Path(__file__).parent / "default"
MANIFEST = "manifest.json"
CARD = "MODEL_CARD.md"
"""Outside the checksums, so that writing down a model's scores does not change its version."""


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest


def open_bundle(folder: Path | None = None) -> Bundle:
    """Read a bundle, the default one if no folder is given, and check every byte against its manifest."""
    # Resolved once, so that a link that is moved meanwhile cannot mix the files of two bundles.
    folder = (folder or DEFAULT).resolve()
    try:
        manifest = _parse((folder / MANIFEST).read_bytes())
        if manifest.version != _version(manifest):
            raise ValueError(f"{MANIFEST} was changed after training")
        for name, checksum in manifest.files.items():
            if _checksum(folder / name) != checksum:
                raise ValueError(f"{name} does not match its checksum")
    except OSError as error:
        raise BundleError(f"cannot open the bundle {folder}: {Path(error.filename).name}: {error.strerror}") from error
    except ValueError as error:
        raise BundleError(f"the bundle {folder} is damaged: {error}") from error
    return Bundle(folder, manifest)


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Make a bundle of the files in `folder` by writing their checksums, and the version that follows from them."""
    files = {path.name: _checksum(path) for path in sorted(folder.iterdir()) if path.name not in (MANIFEST, CARD)}
    manifest = _parse(manifest.model_copy(update={"files": files}).model_dump_json().encode())
    manifest = manifest.model_copy(update={"version": _version(manifest)})
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return Bundle(folder, manifest)


def check_replaceable(out: Path) -> None:
    """Refuse a destination that holds anything but a bundle."""
    if not out.exists():
        return
    if not out.is_dir():
        raise BundleError(f"{out} is a file; a bundle needs a folder")
    names = {path.name for path in out.iterdir()}
    try:
        own = {MANIFEST, CARD, *_parse((out / MANIFEST).read_bytes()).files}
    except (OSError, ValueError):
        own = set()
    if foreign := sorted(names - own):
        raise BundleError(f"{out} holds {foreign[0]}, which is not part of a bundle; choose another folder")


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """An empty folder to fill and `seal`. It becomes `out` only if the block ends well."""
    out = out.resolve()
    check_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    try:
        (new := scratch / "new").mkdir()
        yield new
        open_bundle(new)
        if out.exists():
            out.rename(scratch / "old")
        new.rename(out)
    finally:
        shutil.rmtree(scratch)


def _parse(content: bytes) -> Manifest:
    try:
        fields = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        raise ValueError(f"{MANIFEST} is not JSON") from error
    if isinstance(fields, dict) and isinstance(found := fields.get("format"), int) and found > FORMAT:
        raise BundleError(f"the bundle has format {found} and this release reads up to {FORMAT}; upgrade Tamiz")
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{MANIFEST}: {'.'.join(map(str, first['loc']))} {first['msg']}") from error


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _version(manifest: Manifest) -> str:
    # Only the fields that the file has, so that a field added by a later release leaves older versions as they were.
    fields = manifest.model_dump(mode="json", exclude={"version"}, exclude_unset=True)
    return hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()[:8]
