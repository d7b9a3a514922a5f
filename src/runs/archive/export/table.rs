//! One Parquet file, written a group of rows at a time.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use seamline_evidence::private;

use crate::archive::{Error, at};

/// A Parquet file that is being written. Its path is a draft's until [`finish`](Self::finish).
pub(super) struct Table {
    path: PathBuf,
    draft: PathBuf,
    writer: SerializedFileWriter<File>,
}

/// A column's type, and its values in some rows.
pub(super) struct Column {
    /// The column's declaration in Parquet's schema language.
    field: String,
    values: Values,
    /// Parquet's definition levels: 1 for a value, and 0 for a null or an empty list.
    defined: Vec<i16>,
    /// Parquet's repetition levels, for a list: 0 where a row starts, and 1 where it goes on.
    repeated: Option<Vec<i16>>,
}

enum Values {
    Text(Vec<ByteArray>),
    Numbers(Vec<i64>),
}

impl Table {
    /// Starts a file with the types of `columns`.
    pub(super) fn create(path: PathBuf, columns: &[Column]) -> Result<Self, Error> {
        let draft = path.with_added_extension("partial");
        let fields: String = columns.iter().map(|column| &*column.field).collect();
        let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
        let start = || {
            let schema = parse_message_type(&format!("message row {{ {fields} }}"))?;
            SerializedFileWriter::new(private::create(&draft)?, schema.into(), properties.into())
        };
        let writer = start().map_err(io::Error::from).map_err(at(&path))?;
        Ok(Self { path, draft, writer })
    }

    /// Writes `columns` as one row group.
    pub(super) fn append(&mut self, columns: Vec<Column>) -> Result<(), Error> {
        let write = || -> Result<_, ParquetError> {
            let mut group = self.writer.next_row_group()?;
            for column in columns {
                if let Some(writer) = group.next_column()? {
                    column.write(writer)?;
                }
            }
            group.close().map(drop)
        };
        write().map_err(io::Error::from).map_err(at(&self.path))
    }

    /// Gives the file its final name, and returns how many rows it has.
    pub(super) fn finish(self) -> Result<i64, Error> {
        let written = self.writer.close().map_err(io::Error::from).map_err(at(&self.path))?;
        fs::rename(&self.draft, &self.path).map_err(at(&self.path))?;
        Ok(written.file_metadata().num_rows())
    }
}

impl Column {
    pub(super) fn text(name: &str, rows: impl Iterator<Item = Option<impl AsRef<str>>>) -> Self {
        let rows = rows.map(|text| text.map(|text| ByteArray::from(text.as_ref())));
        Self::optional(format!("optional binary {name} (STRING);"), rows, Values::Text)
    }

    pub(super) fn number(name: &str, rows: impl Iterator<Item = Option<i64>>) -> Self {
        Self::optional(format!("optional int64 {name};"), rows, Values::Numbers)
    }

    /// Microseconds since 1970, in UTC.
    pub(super) fn time(name: &str, rows: impl Iterator<Item = Option<i64>>) -> Self {
        Self::optional(format!("optional int64 {name} (TIMESTAMP(MICROS,true));"), rows, Values::Numbers)
    }

    pub(super) fn list(name: &str, rows: impl Iterator<Item = Vec<String>>) -> Self {
        let mut values = Vec::new();
        let mut defined = Vec::new();
        let mut repeated = Vec::new();
        for row in rows {
            // An empty list takes one place too.
            for place in 0..row.len().max(1) {
                defined.push(i16::from(!row.is_empty()));
                repeated.push(i16::from(place > 0));
            }
            values.extend(row.into_iter().map(|text| ByteArray::from(text.into_bytes())));
        }
        let field =
            format!("required group {name} (LIST) {{ repeated group list {{ required binary element (STRING); }} }}");
        Self { field, values: Values::Text(values), defined, repeated: Some(repeated) }
    }

    fn optional<T>(field: String, rows: impl Iterator<Item = Option<T>>, wrap: fn(Vec<T>) -> Values) -> Self {
        let mut defined = Vec::new();
        let mut values = Vec::new();
        for row in rows {
            defined.push(i16::from(row.is_some()));
            if let Some(value) = row {
                values.push(value);
            }
        }
        Self { field, values: wrap(values), defined, repeated: None }
    }

    fn write(self, mut writer: SerializedColumnWriter<'_>) -> Result<(), ParquetError> {
        let defined = Some(&*self.defined);
        let repeated = self.repeated.as_deref();
        match &self.values {
            Values::Text(values) => writer.typed::<ByteArrayType>().write_batch(values, defined, repeated)?,
            Values::Numbers(values) => writer.typed::<Int64Type>().write_batch(values, defined, repeated)?,
        };
        writer.close()
    }
}
