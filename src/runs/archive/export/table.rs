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

pub struct Table {
    path: PathBuf,
    draft: PathBuf,
    writer: SerializedFileWriter<File>,
}

/// A column's type, and its values in some rows.
pub struct Column {
    /// As Parquet's schema language declares it.
    field: String,
    values: Values,
    /// For each place, 1 if it holds a value.
    defined: Vec<i16>,
    /// In a list, 1 for each place that goes on with the row before.
    repeated: Option<Vec<i16>>,
}

enum Values {
    Text(Vec<ByteArray>),
    Numbers(Vec<i64>),
}

impl Table {
    /// Starts a file with the types of `columns`.
    pub fn create(path: PathBuf, columns: &[Column]) -> Result<Self, Error> {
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

    pub fn append(&mut self, columns: Vec<Column>) -> Result<(), Error> {
        let write = || -> Result<_, ParquetError> {
            let mut group = self.writer.next_row_group()?;
            for column in columns {
                group.next_column()?.map(|writer| column.write(writer)).transpose()?;
            }
            group.close().map(drop)
        };
        write().map_err(io::Error::from).map_err(at(&self.path))
    }

    /// Gives the file its name, and says how many rows it has.
    pub fn finish(self) -> Result<i64, Error> {
        let written = self.writer.close().map_err(io::Error::from).map_err(at(&self.path))?;
        fs::rename(&self.draft, &self.path).map_err(at(&self.path))?;
        Ok(written.file_metadata().num_rows())
    }
}

impl Column {
    pub fn text(name: &str, rows: impl Iterator<Item = Option<impl AsRef<str>>>) -> Self {
        let rows = rows.map(|text| text.map(|text| ByteArray::from(text.as_ref())));
        Self::optional(format!("optional binary {name} (STRING);"), rows, Values::Text)
    }

    pub fn number(name: &str, rows: impl Iterator<Item = Option<i64>>) -> Self {
        Self::optional(format!("optional int64 {name};"), rows, Values::Numbers)
    }

    /// Microseconds since 1970, in UTC.
    pub fn time(name: &str, rows: impl Iterator<Item = Option<i64>>) -> Self {
        Self::optional(format!("optional int64 {name} (TIMESTAMP(MICROS,true));"), rows, Values::Numbers)
    }

    pub fn list(name: &str, rows: impl Iterator<Item = Vec<String>>) -> Self {
        let (mut values, mut defined, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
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

    fn optional<T>(field: String, rows: impl Iterator<Item = Option<T>>, values: fn(Vec<T>) -> Values) -> Self {
        let mut defined = Vec::new();
        let values = values(rows.inspect(|row| defined.push(i16::from(row.is_some()))).flatten().collect());
        Self { field, values, defined, repeated: None }
    }

    fn write(self, mut writer: SerializedColumnWriter<'_>) -> Result<(), ParquetError> {
        let (defined, repeated) = (Some(&*self.defined), self.repeated.as_deref());
        match &self.values {
            Values::Text(values) => writer.typed::<ByteArrayType>().write_batch(values, defined, repeated)?,
            Values::Numbers(values) => writer.typed::<Int64Type>().write_batch(values, defined, repeated)?,
        };
        writer.close()
    }
}
