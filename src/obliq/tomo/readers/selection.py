"""Choosing the stream to use, among those that the receivers' files hold."""

from collections import Counter
from collections.abc import Sequence

from obliq.common.errors import InputError
from obliq.tomo.kernels.packets import MPEG_TS, SNAPPED
from obliq.tomo.readers.capture import Capture
from obliq.tomo.streams import Stream

# A note lists so many streams, and counts the rest.
_LISTED = 8


def choose(counts: Counter[Stream], wanted: Stream | None) -> tuple[Stream, list[str]]:
    """The stream with most packets among those `wanted`, and notes that name it and the others."""
    ranked = sorted(counts, key=lambda stream: (-counts[stream], str(stream)))
    fitting = [stream for stream in ranked if wanted is None or wanted.covers(stream)]
    if not fitting:
        if ranked:
            raise InputError(f"no receiver got the stream {wanted}, only {_list(ranked, counts)}")
        raise InputError("no receiver got any probe or RTP packet")
    best = fitting[0]
    why = ", which has most packets" if len(fitting) > 1 else ""
    notes = [f"Used the stream {best}{why}: {counts[best]:,} at all receivers together."]
    if others := [stream for stream in ranked if stream != best]:
        notes.append(f"Other streams, for --stream: {_list(others, counts)}.")
    return best, notes


def _list(streams: Sequence[Stream], counts: Counter[Stream]) -> str:
    items = [f"{stream} ({counts[stream]:,} packets)" for stream in streams[:_LISTED]]
    return ", ".join(items) + (f" and {len(streams) - _LISTED} more" if streams[_LISTED:] else "")


def check_readable(capture: Capture, stream: Stream | None, *, anyone_has: bool) -> None:
    """Refuse a capture which may hold `stream` in a form that shows no sequence numbers.

    Taking it for a receiver that got nothing, or less, would be wrong. If no receiver has RTP
    to offer, `anyone_has` is false, and any UDP traffic is what the user must have meant.
    """
    place = stream and Stream(None, stream.group, stream.port)
    has_it = anyone_has and capture.track is not None
    for (payload, flow), _ in capture.others.most_common():
        # A flow whose port is 0 was cut before its port.
        ours = place is None or place.covers(flow) or (place.group, 0) == (flow.group, flow.port)
        if payload == SNAPPED and ours:
            raise InputError(
                f"the snap length cut the packets of {flow} before the end of their RTP header; "
                "capture again with -s 128",
                capture.path,
            )
        if not has_it and (ours or (payload == MPEG_TS and not capture.streams)):
            holds = "the stream is" if capture.streams else "the capture holds"
            raise InputError(
                f"{holds} only plain UDP, such as MPEG-TS without RTP ({flow}), which has no "
                "sequence numbers to compare; `obliq tomo send` makes a stream that has",
                capture.path,
            )
    if capture.unknown_links and not has_it:
        raise InputError(
            f"link type {capture.unknown_links[0]} cannot be read; capture on Ethernet, raw IP or "
            "the `any` interface",
            capture.path,
        )
