"""How far a Parquet file expands, found without expanding it.

A few bytes can stand for billions of equal values. Polars neither tells the sizes nor takes a limit, so they are read
here from the headers of the file's pages. Those are structs in Thrift's compact protocol, whose fields have numbers.
"""

import io
from typing import Any

BYTES_PER_VALUE = 8

_MAGIC = b"PAR1"
_TAIL_BYTES = 8  # the footer's length, and the magic
_MAX_VARINT_BITS = 70

# The numbers of the fields that are read, from parquet.thrift.
_FILE_ROW_GROUPS = 4
_GROUP_COLUMNS = 1
_GROUP_N_ROWS = 3
_COLUMN_METADATA = 3
_COLUMN_COMPRESSED_SIZE = 7
_COLUMN_DATA_OFFSET = 9
_COLUMN_DICTIONARY_OFFSET = 11
_PAGE_UNCOMPRESSED_SIZE = 2
_PAGE_COMPRESSED_SIZE = 3
_PAGE_N_VALUES = 1
# A page's header holds a second one: of data, of a dictionary, or of data in version 2. Each has its encoding.
_ENCODING_FIELD_BY_HEADER = {5: 2, 7: 2, 8: 4}
_DELTA_BYTE_ARRAY = 7  # the encoding in which each text may repeat the one before, so that no size bounds them

# Thrift's types.
_STOP, _TRUE, _FALSE, _BYTE, _INT16, _INT32, _INT64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(13)
_LONG_LIST = 15  # in place of a length, which then follows

_Struct = dict[int, Any]


def expanded_size(file: bytes) -> int:
    """Return about how many bytes the file's pages and values take in memory, with each distinct text counted once."""
    if not file.endswith(_MAGIC):
        raise ValueError("a chunk is no Parquet file")
    footer_end = len(file) - _TAIL_BYTES
    footer_length = int.from_bytes(file[footer_end : -len(_MAGIC)], "little")
    reader = _ThriftReader(file)
    reader.seek(footer_end - footer_length)
    footer = reader.read_struct()

    size = 0
    n_stored_bytes = 0
    for row_group in footer[_FILE_ROW_GROUPS]:
        for column in row_group[_GROUP_COLUMNS]:
            metadata = column[_COLUMN_METADATA]
            n_stored_bytes += _as_size(metadata[_COLUMN_COMPRESSED_SIZE])
            if n_stored_bytes > len(file):
                raise ValueError("a chunk's columns overlap")
            # A reader may make room for the rows that the footer declares, whatever the pages hold.
            size += max(_size_of_pages(reader, metadata), BYTES_PER_VALUE * _as_size(row_group[_GROUP_N_ROWS]))
    return size


def _size_of_pages(reader: "_ThriftReader", column: _Struct) -> int:
    start = column[_COLUMN_DICTIONARY_OFFSET if _COLUMN_DICTIONARY_OFFSET in column else _COLUMN_DATA_OFFSET]
    end = start + column[_COLUMN_COMPRESSED_SIZE]
    reader.seek(start)
    size = 0
    while reader.tell() < end:
        page = reader.read_struct()
        size += _as_size(page[_PAGE_UNCOMPRESSED_SIZE])
        for header, encoding_field in _ENCODING_FIELD_BY_HEADER.items():
            if header in page:
                size += BYTES_PER_VALUE * _as_size(page[header][_PAGE_N_VALUES])
                if page[header][encoding_field] == _DELTA_BYTE_ARRAY:
                    raise ValueError("a chunk's texts are encoded by their prefixes")
        reader.seek(_as_size(page[_PAGE_COMPRESSED_SIZE]), io.SEEK_CUR)
    return size


def _as_size(number: int) -> int:
    if number < 0:
        raise ValueError("a chunk declares a negative size")
    return number


class _ThriftReader(io.BytesIO):
    """Reads the types of the compact protocol that Parquet uses."""

    def read_struct(self) -> _Struct:
        """Return a struct's fields by their numbers."""
        fields: _Struct = {}
        number = 0
        while True:
            step, field_type = self._read_half_bytes()
            if field_type == _STOP:
                return fields
            number = number + step if step else self._read_integer()
            if field_type in (_TRUE, _FALSE):
                fields[number] = field_type == _TRUE
            else:
                fields[number] = self._read_value(field_type)

    def _read_value(self, value_type: int) -> Any:
        if value_type in (_INT16, _INT32, _INT64):
            return self._read_integer()
        if value_type in (_TRUE, _FALSE, _BYTE):
            return self._read_byte()
        if value_type == _BINARY:
            return self.read(self._read_varint())
        if value_type == _STRUCT:
            return self.read_struct()
        if value_type == _LIST:
            length, member_type = self._read_half_bytes()
            if length == _LONG_LIST:
                length = self._read_varint()
            return [self._read_value(member_type) for _ in range(length)]
        raise ValueError("a chunk's metadata is damaged")

    def _read_byte(self) -> int:
        byte = self.read(1)
        if not byte:
            raise ValueError("a chunk's metadata is cut short")
        return byte[0]

    def _read_half_bytes(self) -> tuple[int, int]:
        return divmod(self._read_byte(), 16)

    def _read_varint(self) -> int:
        """Read seven bits from each byte, the lowest first, for as long as the eighth is set."""
        number = 0
        for shift in range(0, _MAX_VARINT_BITS, 7):
            continues, bits = divmod(self._read_byte(), 128)
            number |= bits << shift
            if not continues:
                return number
        raise ValueError("a chunk's metadata is damaged")

    def _read_integer(self) -> int:
        """Read a signed integer, in which 0, 1, 2, 3 stand for 0, -1, 1, -2."""
        half, is_negative = divmod(self._read_varint(), 2)
        return -half - 1 if is_negative else half
