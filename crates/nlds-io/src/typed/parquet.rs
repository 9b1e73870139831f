//! Parquet, a few rows of one row group at a time.

use std::fs::File;
use std::io::Write;

use jiff::SignedDuration;
use jiff::civil::Time;
use npyz::half::f16;
use parquet::basic::{Compression, ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::cells::DAY;
use super::shared::{damaged, guarded, read_whole};
use super::{Batch, Cells, Texts, Times, Typed, batch_rows};
use crate::bytes::ByteSource;
use crate::{ErrorKind, MAX_COLUMNS};

/// What pandas calls an index with no name. It comes last here, but first and nameless in its CSV.
const PANDAS_INDEX: &str = "__index_level_0__";

type Result<T> = std::result::Result<T, ErrorKind>;

pub(super) fn open(source: ByteSource) -> Result<Typed<'static>> {
    let file: Box<dyn FileReader> = match &source.on_disk {
        Some((path, _)) => {
            let file = File::open(path).map_err(ErrorKind::Read)?;
            Box::new(SerializedFileReader::new(file).map_err(damaged)?)
        }
        None => {
            let whole = bytes::Bytes::from(read_whole(source.bytes)?);
            Box::new(SerializedFileReader::new(whole).map_err(damaged)?)
        }
    };
    let metadata = file.metadata();
    let leaves = metadata.file_metadata().schema_descr().columns().iter().cloned().enumerate();
    // A list has no one value in a row.
    let mut leaves: Vec<_> = leaves.filter(|(_, leaf)| leaf.max_rep_level() == 0).collect();
    leaves.sort_by_key(|(_, leaf)| leaf.name() != PANDAS_INDEX);
    let rows: i128 = metadata.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    match leaves.len() {
        0 => return Err(ErrorKind::NoStates),
        count if count > MAX_COLUMNS => return Err(ErrorKind::TooManyColumns(count as u64)),
        _ if rows != metadata.file_metadata().num_rows().into() => {
            return Err(damaged("its row groups do not add up"));
        }
        _ => {}
    }
    let names =
        leaves.iter().map(|(_, leaf)| leaf.path().string().replace(PANDAS_INDEX, "")).collect();
    let count = rows.try_into().map_err(damaged)?;
    let mut rows = Rows { file, leaves, next_group: 0, rows_left: 0, columns: Vec::new() };
    let batches = Box::new(std::iter::from_fn(move || guarded(|| rows.next_batch()).transpose()));
    Ok(Typed { names, rows: count, format: "Parquet", batches })
}

/// Reads this many more cells of a column.
type Column = Box<dyn FnMut(usize) -> Result<Cells<'static>> + Send>;

struct Rows {
    file: Box<dyn FileReader>,
    /// The columns to read, with their places in the file.
    leaves: Vec<(usize, ColumnDescPtr)>,
    next_group: usize,
    /// What is left of the row group that `columns` read.
    rows_left: usize,
    columns: Vec<Column>,
}

impl Rows {
    fn next_batch(&mut self) -> Result<Option<Batch<'static>>> {
        while self.rows_left == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.next_group).map_err(damaged)?;
            let open = |(place, leaf): &(usize, ColumnDescPtr)| {
                if matches!(
                    group.metadata().column(*place).compression(),
                    Compression::BROTLI(_) | Compression::LZO
                ) {
                    return Err(ErrorKind::OtherFormat(
                        "Parquet with a compression other than snappy, zstd, gzip or lz4",
                    ));
                }
                Ok(column(group.get_column_reader(*place).map_err(damaged)?, leaf))
            };
            self.columns = self.leaves.iter().map(open).collect::<Result<_>>()?;
            self.rows_left = group.metadata().num_rows().try_into().map_err(damaged)?;
            self.next_group += 1;
        }
        let count = self.rows_left.min(batch_rows(self.columns.len()));
        self.rows_left -= count;
        let columns: Vec<_> =
            self.columns.iter_mut().map(|read| read(count)).collect::<Result<_>>()?;
        Ok(Some(Batch { columns: columns.into(), rows: 0..count }))
    }
}

fn column(reader: ColumnReader, leaf: &ColumnDescriptor) -> Column {
    let (meaning, level) = (Meaning::of(leaf), leaf.max_def_level());
    match reader {
        ColumnReader::BoolColumnReader(reader) => {
            column_of(reader, level, |cells| Meaning::Themselves.integers(cells, 64))
        }
        // Its shortest digits are what was meant: 0.1, and not 0.10000000149.
        ColumnReader::FloatColumnReader(reader) => {
            column_of(reader, level, |cells| spelled(cells, push_float))
        }
        ColumnReader::DoubleColumnReader(reader) => column_of(reader, level, |cells| {
            Cells::Floats(cells.into_iter().map(|cell| cell.unwrap_or(f64::NAN)).collect())
        }),
        ColumnReader::Int32ColumnReader(reader) => {
            column_of(reader, level, move |cells| meaning.integers(cells, 32))
        }
        ColumnReader::Int64ColumnReader(reader) => {
            column_of(reader, level, move |cells| meaning.integers(cells, 64))
        }
        ColumnReader::Int96ColumnReader(reader) => column_of(reader, level, |cells| {
            let ticks = cells.into_iter().map(|cell| Some(cell?.to_micros())).collect();
            Meaning::Timestamp { nanoseconds: 1_000, is_utc: false }.integers(ticks, 64)
        }),
        ColumnReader::ByteArrayColumnReader(reader) => column_of(reader, level, move |cells| {
            spelled(cells, |text, value| meaning.push_bytes(text, value.data()))
        }),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            column_of(reader, level, move |cells| {
                spelled(cells, |text, value| meaning.push_bytes(text, value.data()))
            })
        }
    }
}

/// A column whose values `convert` makes cells of. A row has a value if its definition level is `level`.
fn column_of<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    level: i16,
    convert: impl Fn(Vec<Option<T::T>>) -> Cells<'static> + Send + 'static,
) -> Column {
    Box::new(move |count| {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let (rows, ..) =
            reader.read_records(count, Some(&mut levels), None, &mut values).map_err(damaged)?;
        let has_value = |row: &usize| levels.get(*row).is_none_or(|&own| own == level);
        if rows < count || values.len() < (0..count).filter(has_value).count() {
            return Err(damaged("a column ends early"));
        }
        let mut values = values.into_iter();
        Ok(convert((0..count).map(|row| has_value(&row).then(|| values.next())?).collect()))
    })
}

fn spelled<T>(cells: Vec<Option<T>>, push: impl Fn(&mut Vec<u8>, T)) -> Cells<'static> {
    let mut texts = Texts::default();
    for cell in cells {
        cell.into_iter().for_each(|value| push(&mut texts.bytes, value));
        texts.ends.push(texts.bytes.len());
    }
    Cells::Text(texts)
}

/// The shortest digits that give the same bits back.
fn push_float(text: &mut Vec<u8>, value: impl zmij::Float) {
    text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

/// What a column's integers or bytes stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Themselves,
    Unsigned,
    Decimal {
        scale: i32,
    },
    Half,
    Uuid,
    /// Ticks of this many `nanoseconds` since midnight.
    Time {
        nanoseconds: i64,
    },
    /// The same since 1970.
    Timestamp {
        nanoseconds: i64,
        is_utc: bool,
    },
}

impl Meaning {
    fn of(leaf: &ColumnDescriptor) -> Self {
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        let stamp = |unit, is_utc| Self::Timestamp { nanoseconds: tick(unit), is_utc };
        // Older writers give only the converted type.
        match (leaf.logical_type_ref(), leaf.converted_type()) {
            (Some(LogicalType::Timestamp(of)), _) => stamp(&of.unit, of.is_adjusted_to_u_t_c),
            (Some(LogicalType::Time(of)), _) => Self::Time { nanoseconds: tick(&of.unit) },
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, ConvertedType::TIMESTAMP_MILLIS) => stamp(&TimeUnit::MILLIS, true),
            (_, ConvertedType::TIMESTAMP_MICROS) => stamp(&TimeUnit::MICROS, true),
            (_, ConvertedType::DATE) => Self::Timestamp { nanoseconds: DAY, is_utc: false },
            (_, ConvertedType::DECIMAL) => Self::Decimal { scale: leaf.type_scale() },
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ => Self::Themselves,
        }
    }

    /// An unsigned integer of so many `bits` is stored as the signed one with the same bits.
    fn integers<T: Into<i64> + Copy>(self, cells: Vec<Option<T>>, bits: u32) -> Cells<'static> {
        let or_least = |cells: Vec<Option<T>>| {
            cells.into_iter().map(|cell| cell.map_or(i64::MIN, T::into)).collect()
        };
        match self {
            Self::Themselves if cells.iter().all(Option::is_some) => {
                Cells::Integers(or_least(cells))
            }
            Self::Timestamp { nanoseconds, is_utc } => {
                let offsets = vec![0; if is_utc { cells.len() } else { 0 }].into();
                Cells::Times(Times { ticks: or_least(cells), nanoseconds, offsets })
            }
            _ => spelled(cells, |text, value| {
                let mask = if self == Self::Unsigned { (1 << bits) - 1 } else { -1 };
                self.push_integer(text, i128::from(value.into()) & mask);
            }),
        }
    }

    /// A time that is out of range is left a number, which the clock then refuses by its value.
    fn push_integer(self, text: &mut Vec<u8>, value: i128) {
        let time = |nanoseconds: i64| {
            let elapsed =
                SignedDuration::try_from_nanos_i128(value.checked_mul(nanoseconds.into())?)?;
            Some(Time::MIN.wrapping_add(elapsed))
        };
        let _ = match self {
            Self::Decimal { scale: scale @ 1.. } => write!(text, "{value}e-{scale}"),
            Self::Time { nanoseconds } if let Some(time) = time(nanoseconds) => {
                write!(text, "{time}")
            }
            _ => write!(text, "{value}"),
        };
    }

    fn push_bytes(self, text: &mut Vec<u8>, bytes: &[u8]) {
        match (self, bytes) {
            (Self::Half, &[low, high]) => {
                push_float(text, f16::from_le_bytes([low, high]).to_f64())
            }
            (Self::Decimal { .. }, [first, rest @ ..]) => {
                // Big-endian two's complement, of any length.
                let append = |value: i128, &byte: &u8| {
                    value.checked_mul(256).map(|high| high + i128::from(byte))
                };
                match rest.iter().try_fold(first.cast_signed().into(), append) {
                    Some(value) => self.push_integer(text, value),
                    None => push_float(text, f64::INFINITY),
                }
            }
            (Self::Uuid, _) => {
                for (place, byte) in bytes.iter().enumerate() {
                    let _ = write!(
                        text,
                        "{}{byte:02x}",
                        if matches!(place, 4 | 6 | 8 | 10) { "-" } else { "" }
                    );
                }
            }
            _ => text.extend_from_slice(bytes),
        }
    }
}
