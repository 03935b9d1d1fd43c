//! The bytes of our binary formats: a name, a version, little-endian fields, and a CRC-32 of all
//! that comes before it. Lists and texts start with their length.

use std::io::{self, Write};

use bytemuck::Pod;

use super::Compact;
use crate::binning::Buffer;
use crate::data::workers::ranges;
use crate::data::{Label, Labels, MAX_FEATURES, NameOrigin, Schema};
use crate::{Error, Result, ensure, fail};

const _: () = assert!(
    cfg!(target_endian = "little"),
    "fields are written as they lie in memory"
);

/// Version 2 added the kinds of the columns, and 3 the category codes that binning met.
const VERSION: u32 = 3;
const ORIGINS: [NameOrigin; 3] = [
    NameOrigin::Generated,
    NameOrigin::Given,
    NameOrigin::Columns,
];

pub(super) struct Encoder<'w> {
    sink: &'w mut dyn Write,
    checksum: crc32fast::Hasher,
}

impl Encoder<'_> {
    pub fn write(
        sink: &mut dyn Write,
        magic: &[u8],
        fields: impl FnOnce(&mut Encoder) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut out = Encoder {
            sink,
            checksum: crc32fast::Hasher::new(),
        };
        out.bytes(magic)?;
        out.value(VERSION)?;
        fields(&mut out)?;
        out.value(out.checksum.clone().finalize())
    }

    pub fn collect(
        magic: &[u8],
        fields: impl FnOnce(&mut Encoder) -> io::Result<()>,
    ) -> Result<Vec<u8>> {
        /// Fails, rather than aborts, when memory runs out.
        struct Growing(Vec<u8>);
        impl Write for Growing {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.try_reserve(bytes.len())?;
                self.0.write(bytes)
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut bytes = Growing(Vec::new());
        Self::write(&mut bytes, magic, fields).map_err(|_| Error::OutOfMemory {
            bytes: 2 * bytes.0.len(),
        })?;
        Ok(bytes.0)
    }

    fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.sink.write_all(bytes)
    }

    pub fn value<T: Pod>(&mut self, value: T) -> io::Result<()> {
        self.bytes(bytemuck::bytes_of(&value))
    }

    pub fn count(&mut self, count: usize) -> io::Result<()> {
        self.value(count as u64)
    }

    pub fn list<T: Pod>(&mut self, values: &[T]) -> io::Result<()> {
        self.count(values.len())?;
        self.bytes(bytemuck::cast_slice(values))
    }

    /// A list of doubles, widened a block at a time.
    pub fn compact(&mut self, values: &Compact) -> io::Result<()> {
        self.count(values.len())?;
        let mut buffer = [0.0; Compact::BLOCK];
        ranges(values.len(), Compact::BLOCK)
            .try_for_each(|block| self.bytes(bytemuck::cast_slice(values.read(block, &mut buffer))))
    }

    pub fn optional<T: Pod>(&mut self, values: Option<&[T]>) -> io::Result<()> {
        self.value(u8::from(values.is_some()))?;
        values.map_or(Ok(()), |values| self.list(values))
    }

    pub fn text(&mut self, text: &str) -> io::Result<()> {
        self.list(text.as_bytes())
    }

    pub fn labels(&mut self, labels: &[Label]) -> io::Result<()> {
        self.count(labels.len())?;
        labels.iter().try_for_each(|label| match label {
            Label::Bool(flag) => self.value([0, u8::from(*flag)]),
            Label::Int(number) => self.value(1u8).and_then(|()| self.value(*number)),
            Label::Float(number) => self.value(2u8).and_then(|()| self.value(*number)),
            Label::Text(text) => self.value(3u8).and_then(|()| self.text(text)),
        })
    }

    pub fn schema(&mut self, schema: &Schema) -> io::Result<()> {
        self.count(schema.num_features())?;
        let origin = ORIGINS.iter().position(|&it| it == schema.name_origin());
        self.value(origin.unwrap_or(0) as u8)?;
        if schema.is_named() {
            schema.names().iter().try_for_each(|name| self.text(name))?;
        }
        self.count(schema.labelled_features().len())?;
        for (feature, labels) in schema.labelled_features() {
            self.count(*feature)?;
            self.labels(labels)?;
        }
        self.list(&serde_json::to_vec(&schema.record())?)
    }
}

/// Reads untrusted bytes. Nothing is allocated beyond what they hold.
pub(super) struct Decoder<'b> {
    rest: &'b [u8],
    pub version: u32,
}

impl<'b> Decoder<'b> {
    pub fn open(magic: &[u8], bytes: &'b [u8]) -> Result<Self> {
        let Some(rest) = bytes.strip_prefix(magic) else {
            fail!(Data, "it does not start with that format's name");
        };
        let mut input = Self { rest, version: 0 };
        let version: u32 = input.value()?;
        ensure!(
            (1..=VERSION).contains(&version),
            Data,
            "it has format version {version}, and this release reads up to {VERSION}; upgrade leafwise"
        );
        let (Some((fields, _)), Some((checked, checksum))) =
            (input.rest.split_last_chunk::<4>(), bytes.split_last_chunk())
        else {
            fail!(Data, "it is truncated");
        };
        ensure!(
            crc32fast::hash(checked) == u32::from_le_bytes(*checksum),
            Data,
            "it is truncated or damaged, as its checksum shows"
        );
        Ok(Self {
            rest: fields,
            version,
        })
    }

    pub fn close(self) -> Result<()> {
        let extra = self.rest.len();
        ensure!(extra == 0, Data, "it has {extra} bytes too many");
        Ok(())
    }

    fn take(&mut self, len: usize) -> Result<&'b [u8]> {
        self.rest
            .split_off(..len)
            .ok_or_else(|| Error::Data("it is truncated".into()))
    }

    pub fn value<T: Pod>(&mut self) -> Result<T> {
        self.take(size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    pub fn flag(&mut self) -> Result<bool> {
        self.value::<u8>().map(|byte| byte != 0)
    }

    pub fn count(&mut self) -> Result<usize> {
        self.value::<u64>()
            .map(|count| count.try_into().unwrap_or(usize::MAX))
    }

    /// The list has room to become a [`Buffer`] where it lies.
    pub fn list<T: Pod + Send + Sync>(&mut self) -> Result<Vec<T>> {
        let len = self.count()?;
        let bytes = self.take(len.saturating_mul(size_of::<T>()))?;
        let mut values = Buffer::zeroed_vec(len)?;
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(bytes);
        Ok(values)
    }

    pub fn optional<T: Pod + Send + Sync>(&mut self) -> Result<Option<Vec<T>>> {
        self.flag()?.then(|| self.list()).transpose()
    }

    pub fn text(&mut self) -> Result<String> {
        let len = self.count()?;
        String::from_utf8(crate::memory::copied(self.take(len)?)?)
            .map_err(|_| Error::Data("it holds text that is not UTF-8".into()))
    }

    pub fn labels(&mut self) -> Result<Labels> {
        // Each label takes at least two bytes.
        let count = self.count()?;
        ensure!(count <= self.rest.len() / 2, Data, "it is truncated");
        let label = |_| match self.value::<u8>()? {
            0 => self.flag().map(Label::Bool),
            1 => self.value().map(Label::Int),
            2 => self.value().map(Label::Float),
            3 => (self.count().and_then(|len| self.take(len))).and_then(Label::text),
            kind => fail!(Data, "it has a label of the unknown kind {kind}"),
        };
        Labels::try_collect((0..count).map(label))
    }

    pub fn schema(&mut self) -> Result<Schema> {
        let count = self.count()?;
        ensure!(
            (1..=MAX_FEATURES).contains(&count),
            Data,
            "it claims {count} columns"
        );
        let mut schema = match ORIGINS.get(usize::from(self.value::<u8>()?)) {
            Some(NameOrigin::Generated) => Schema::unnamed(count),
            Some(&origin) => Schema::named(
                (0..count).map(|_| self.text()).collect::<Result<_>>()?,
                origin,
            )?,
            None => fail!(Data, "its feature names are of an unknown kind"),
        };
        let mut next = 0;
        for _ in 0..self.count()? {
            let feature = self.count()?;
            ensure!(
                (next..count).contains(&feature),
                Data,
                "it has labels for column {feature} out of order"
            );
            schema.set_labels(feature, self.labels()?);
            next = feature + 1;
        }
        if self.version >= 2 {
            let damaged = |_| Error::Data("the kinds of its columns are damaged".into());
            let record: Option<_> = serde_json::from_str(&self.text()?).map_err(damaged)?;
            record.map_or(Ok(()), |record| schema.restore(record))?;
        }
        Ok(schema)
    }
}
