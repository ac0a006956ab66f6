"""What a column's name says about its role. Case, spaces and punctuation do not matter."""

import re

_CODE = "(id|number|num|no|nr|name|code|index|idx|label)?"
_SPEAKER = "speaker|spk|spkr|talker|subject|subj|participant|patient|person|informant|client"
_LABEL = "label|class|target|category"
_TOPIC = "accent|dialect|language|genre|vowel|phoneme|species|diagnosis|status|outcome|y"
_ID = "index|idx|uuid|uid|key|no|nr|rowid|rownames?|unnamed[0-9]+|(index)?level[0-9]+"
_ITEM = "row|sample|record|recording|utterance|utt|clip|track|item|case|obs|observation|serial"
_DESIGN = "split|fold|set|subset|partition|session|trial|take|repetition|rep|group|trainortest"
_TIME = "(time)?(s|ms|secs?|seconds)?"
_FILE = "(audio|wav|sound)?(file|filename|filepath|path)|audio|wav|recording|clip"


def _matches(pattern: str, name: str) -> bool:
    return re.fullmatch(pattern, re.sub(r"[\W_]+", "", name.casefold())) is not None


def is_speaker(name: str) -> bool:
    return _matches(f"(id)?({_SPEAKER})s?{_CODE}", name)


def is_voice(name: str) -> bool:
    return _matches(f"(id)?voices?{_CODE}", name)


def is_plain_label(name: str) -> bool:
    """Named as the thing to predict, whatever the subject."""
    return _matches(f"({_LABEL})(e?s)?{_CODE}", name)


def is_label(name: str) -> bool:
    """Named as the thing to predict, or as something that often is."""
    return is_plain_label(name) or _matches(f"({_TOPIC}){_CODE}", name)


def is_exact_id(name: str) -> bool:
    """Named as an id and nothing else, so that even fractions in it are no measurements."""
    return _matches(f"id|({_SPEAKER}|{_ITEM})id", name)


def is_id(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[0-9]+", name)
    at_an_end = bool(words) and "id" in (words[0].lower(), words[-1].lower())
    return name == "#" or at_an_end or _matches(f"{_ID}|({_ITEM}|file){_CODE}", name)


def is_design(name: str) -> bool:
    """Named for how the data were gathered or divided."""
    return _matches(f"({_DESIGN}){_CODE}", name)


def is_file(name: str) -> bool:
    return _matches(_FILE, name)


def is_start(name: str) -> bool:
    return _matches(f"(start|begin){_TIME}", name)


def is_end(name: str) -> bool:
    return _matches(f"end{_TIME}", name)


def is_milliseconds(name: str) -> bool:
    return _matches(".*ms", name)


def is_about_recording(name: str) -> bool:
    """Named like the numbers that manifests list beside their files."""
    return _matches(
        f"(duration|length|seconds|age|samplerate|channels|start|begin|end){_TIME}", name
    )
