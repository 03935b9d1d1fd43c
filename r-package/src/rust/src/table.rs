//! R's matrices, data frames and sparse matrices, lent to the engine without a copy.

use extendr_api::prelude::*;
use leafwise_core::{
    Column, ColumnKind, Error, Interner, Label, LabelOrder, Result, Scale, Table, Values,
};
use rustc_hash::FxHashMap;

use crate::reply::fail;
use crate::values::{
    NA_INTEGER, Text, Vector, attribute, handle, items, mapped, numbers, optional, parts, text,
    texts, vector, with_capacity,
};

/// A code that no label has, and so a missing value.
const NO_CODE: u32 = u32::MAX;

/// What R's `as_table()` returns. It keeps the vectors that a [`Table`] borrows.
pub struct Source {
    layout: String,
    vectors: Vec<Robj>,
    shape: [usize; 2],
    names: Robj,
}

impl Source {
    pub fn new(description: &Robj) -> Result<Self> {
        let [layout, vectors, shape, names] = parts(description)?;
        let [rows, columns] = *numbers(&shape)? else {
            fail!(Data, "the data must have rows and columns");
        };
        Ok(Self {
            layout: text(&layout)?,
            vectors: items(&vectors)?,
            shape: [rows as usize, columns as usize],
            names,
        })
    }

    pub fn table(&self) -> Result<Table<'_>> {
        let shape = self.shape;
        let table = match (self.layout.as_str(), &self.vectors[..]) {
            ("matrix", [cells]) => matrix(cells, shape)?,
            ("file", [table]) => (*handle::<Table<'static>>(table)?).clone(),
            (layout @ ("csc" | "csr"), [starts, indices, cells]) => {
                let build = if layout == "csc" {
                    Table::csc
                } else {
                    Table::csr
                };
                build(slot(starts)?, slot(indices)?, slot(cells)?, shape)?
            }
            (_, columns) => {
                let columns = columns.iter().map(|values| column(values, shape[0]));
                Table::frame(columns.collect::<Result<_>>()?)?
            }
        };
        let Some(mut names) = optional(&self.names, texts)? else {
            return Ok(table);
        };
        // `cbind(x, 1)` leaves some names blank.
        for (index, name) in names.iter_mut().enumerate() {
            if name.is_empty() {
                *name = format!("Column_{index}");
            }
        }
        table.with_names(names)
    }
}

/// One of the vectors of a sparse matrix.
fn slot(values: &Robj) -> Result<Values<'_>> {
    match vector(values)? {
        Vector::Doubles(values) => Ok(values.into()),
        Vector::Integers(values) => Ok(values.into()),
        _ => fail!(Data, "the sparse matrix is malformed"),
    }
}

fn matrix(cells: &Robj, [rows, columns]: [usize; 2]) -> Result<Table<'_>> {
    match vector(cells)? {
        Vector::Doubles(cells) => Table::column_major(cells, rows, columns),
        Vector::Bytes(cells) => Table::column_major(cells, rows, columns),
        // Only a frame's columns can mark integers as missing.
        Vector::Integers(cells) | Vector::Logicals(cells) if cells.contains(&NA_INTEGER) => {
            let column = |cells| Column::numbers(cells).with_missing(NA_INTEGER.into());
            Table::frame(cells.chunks(rows).map(column).collect())
        }
        Vector::Integers(cells) | Vector::Logicals(cells) => {
            Table::column_major(cells, rows, columns)
        }
        Vector::Integers64(cells) if cells.contains(&i64::MIN) => {
            let column = |cells| Column::numbers(cells).with_missing(i64::MIN);
            Table::frame(cells.chunks(rows).map(column).collect())
        }
        Vector::Integers64(cells) => Table::column_major(cells, rows, columns),
        _ => fail!(
            Data,
            "a matrix of features must be numeric or logical. For text or factors, pass the data \
             frame itself, without as.matrix()"
        ),
    }
}

fn column<'a>(values: &'a Robj, rows: usize) -> Result<Column<'a>> {
    if values.len() != rows && values.is_matrix() {
        return Ok(Column::unsupported("matrix", rows));
    }
    let (kind, scale) = kind_and_scale(values)?;
    let typed = |column: Column<'a>| Ok(column.with_scale(scale).with_kind(kind));
    let column = match vector(values)? {
        Vector::Integers(codes) if values.is_factor() => factor(values, codes),
        Vector::Texts(texts) => strings(texts),
        Vector::Doubles(cells) => typed(Column::numbers(cells)),
        Vector::Bytes(cells) => typed(Column::numbers(cells)),
        Vector::Integers(cells) | Vector::Logicals(cells) => {
            typed(Column::numbers(cells).with_missing(NA_INTEGER.into()))
        }
        Vector::Integers64(cells) => typed(Column::numbers(cells).with_missing(i64::MIN)),
        Vector::Other => {
            let class = values.class().and_then(|mut class| class.next());
            let base_type = format!("{:?}", values.rtype()).to_lowercase();
            Ok(Column::unsupported(class.unwrap_or(&base_type), rows))
        }
    };
    match column {
        // Text that cannot be decoded is an error only if the model uses it.
        Err(Error::Data(cause)) => Ok(Column::unsupported(format!("text ({cause})"), rows)),
        column => column,
    }
}

fn kind_and_scale(values: &Robj) -> Result<(ColumnKind, Scale)> {
    Ok(if !values.is_object() {
        (ColumnKind::Number, Scale::One)
    } else if values.inherits("Date") {
        (ColumnKind::Date, Scale::DAYS)
    } else if values.inherits("POSIXct") {
        (instant_kind(values)?, Scale::SECONDS)
    } else if values.inherits("difftime") {
        let scale = match text(&attribute(values, "units"))?.as_str() {
            "mins" => Scale::Times(60.0),
            "hours" => Scale::Times(3_600.0),
            "days" => Scale::DAYS,
            "weeks" => Scale::Times(604_800.0),
            _ => Scale::SECONDS,
        };
        (ColumnKind::Duration, scale)
    } else if values.inherits("ITime") {
        (ColumnKind::Duration, Scale::SECONDS)
    } else {
        (ColumnKind::Number, Scale::One)
    })
}

/// A `POSIXct` that names no zone is in that of the session.
fn instant_kind(values: &Robj) -> Result<ColumnKind> {
    let zones = optional(&attribute(values, "tzone"), texts)?.unwrap_or_default();
    let zone = match zones.first() {
        Some(zone) if !zone.is_empty() => zone.clone(),
        _ => std::env::var("TZ").unwrap_or_default(),
    };
    Ok(match zone.trim_start_matches("Etc/") {
        "UTC" | "GMT" => ColumnKind::UtcDate,
        _ => ColumnKind::ZonedDate,
    })
}

fn factor<'a>(values: &Robj, codes: &'a [i32]) -> Result<Column<'a>> {
    let levels = attribute(values, "levels");
    let Vector::Texts(levels) = vector(&levels)? else {
        fail!(Data, "its levels are not strings");
    };
    let order = match values.inherits("ordered") {
        true => LabelOrder::Ordered,
        false => LabelOrder::Declared,
    };
    let mut labels = with_capacity(levels.len())?;
    let mut positions = with_capacity(levels.len())?;
    for level in levels {
        let level = level.decode()?;
        positions.push(level.as_ref().map_or(NO_CODE, |_| labels.len() as u32));
        if let Some(level) = level {
            labels.push(Label::text(level.as_bytes())?);
        }
    }
    if labels.len() < levels.len() {
        // The level that `addNA()` makes is a missing value too.
        let position = |code: i32| positions.get((code as usize).wrapping_sub(1)).copied();
        let codes = mapped(codes, |code| position(code).unwrap_or(NO_CODE))?;
        return Ok(Column::coded(codes, labels.into(), order));
    }
    Ok(Column::coded(codes, labels.into(), order).with_first_code(1))
}

/// R interns its strings, so only the first sight of each needs decoding.
fn strings(texts: &[Text]) -> Result<Column<'static>> {
    let (mut by_object, mut interner) = (FxHashMap::<Text, u32>::default(), Interner::default());
    let mut codes: Vec<u32> = with_capacity(texts.len())?;
    for text in texts {
        if let Some(&code) = by_object.get(text) {
            codes.push(code);
            continue;
        }
        let label = text.decode()?;
        let code = label.map_or(Ok(NO_CODE), |label| interner.code(label.as_bytes()))?;
        // This table only saves time, so it may stop growing.
        if by_object.try_reserve(1).is_ok() {
            by_object.insert(*text, code);
        }
        codes.push(code);
    }
    Column::interned(codes, interner)
}
