"""Keep the passwords in URLs out of messages, results and stores."""

import re

_SECRET_PARAMETER = r"(?i)(?<=[?&;])(\w*(?:pass|pwd|secret|token|key|odbc_connect)\w*=)[^&\s]*"
# A password may hold any character, "/" and "@" included, so it runs to the URL's last "@".
_CREDENTIALS = r"(?<=://)(?:[^/\s:]*:\S*|[^/\s]*)@"
_PASSWORD = r"[\w+]+://[^/:]*:(.*)@"


def redact(text: str, url: str = "") -> str:
    """`text` without the user names and passwords of any URLs in it.

    Give the `url` that an error is about: a driver that misreads it quotes parts of its password.
    """
    text, url = (re.sub(_SECRET_PARAMETER, r"\1***", each) for each in (text, url))
    if found := re.match(_PASSWORD, url or text):
        text = text.replace(f":{found[1]}@", "@")
    text = re.sub(_CREDENTIALS, "", text)
    for part in re.findall(r"[^/@:?#\s]+", found[1]) if url and found else ():
        text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", text)
    return text
