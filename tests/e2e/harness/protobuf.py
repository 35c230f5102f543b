"""Just enough of the protobuf wire format to need no generated code."""

from collections.abc import Mapping


def _varint(number: int) -> bytes:
    high, low = divmod(number, 128)
    return bytes([low | 128]) + _varint(high) if high else bytes([low])


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def read_field(message: bytes, number: int) -> bytes:
    """One field, of a message whose fields up to that one are all length-delimited."""
    rest = iter(message)

    def varint() -> int:
        byte = next(rest)
        return byte if byte < 128 else (byte & 127) | varint() << 7

    while True:
        tag, length = varint(), varint()
        content = bytes(next(rest) for _ in range(length))
        if tag >> 3 == number:
            return content


def struct(content: Mapping[str, object]) -> bytes:
    """A google.protobuf.Struct of maps and text."""

    def value(of: object) -> bytes:
        return field(5, struct(of)) if isinstance(of, Mapping) else field(3, str(of))

    return b"".join(field(1, field(1, key) + field(2, value(of))) for key, of in content.items())
