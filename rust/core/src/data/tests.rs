use super::*;

const NAN: f64 = f64::NAN;

fn named(columns: Vec<(&str, Column<'static>)>) -> Table<'static> {
    let (names, columns): (Vec<_>, _) = columns
        .into_iter()
        .map(|(name, column)| (name.to_owned(), column))
        .unzip();
    Table::frame(columns).unwrap().with_names(names).unwrap()
}

fn strings(texts: &[&str]) -> Column<'static> {
    Column::strings(texts.iter().map(|text| (!text.is_empty()).then_some(text))).unwrap()
}

/// The features as text, after checking that every way of reading them agrees.
fn read(schema: &Schema, table: &Table) -> String {
    let reader = schema.bind(table).unwrap();
    let mut columns = vec![vec![0.0; table.num_rows()]; schema.num_features()];
    for (feature, column) in columns.iter_mut().enumerate() {
        reader.fill_feature(feature, 0, column);
    }
    for row in 0..table.num_rows() {
        let mut filled = vec![7.0; columns.len()];
        let mut walked = vec![reader.absent_value(); columns.len()];
        reader.fill_row(row, &mut filled);
        reader.for_each_in_row(row, |feature, value| walked[feature] = value);
        let expected = format!(
            "{:?}",
            Vec::from_iter(columns.iter().map(|column| column[row]))
        );
        assert_eq!(
            [format!("{filled:?}"), format!("{walked:?}")],
            [expected.clone(), expected]
        );
    }
    format!("{columns:?}")
}

fn refusal(schema: &Schema, table: &Table) -> String {
    schema.bind(table).err().unwrap().to_string()
}

#[test]
fn every_layout_reads_alike() {
    let (starts, values) = (
        || Values::from(vec![0i64, 1, 3]),
        || Values::from(vec![5f32, 6.0, 7.0]),
    );
    let tables = [
        Table::row_major(vec![0i16, 5, 6, 7], 2, 2),
        Table::column_major(vec![0.0, 6.0, 5.0, 7.0], 2, 2),
        Table::frame(vec![
            Column::numbers(vec![0u8, 6]),
            Column::numbers(vec![5u64, 7]),
        ]),
        Table::csr(starts(), vec![1i32, 0, 1].into(), values(), [2, 2]),
        Table::csc(
            starts(),
            vec![1i64, 0, 1].into(),
            vec![6, 5, 7].into(),
            [2, 2],
        ),
        // Unsorted, with a repeat.
        Table::csr(
            vec![0, 1, 4].into(),
            vec![1, 1, 0, 1].into(),
            vec![5, 3, 6, 4].into(),
            [2, 2],
        ),
    ];
    for table in tables {
        assert_eq!(
            read(&Schema::unnamed(2), &table.unwrap()),
            "[[0.0, 6.0], [5.0, 7.0]]"
        );
    }
    let table = Table::csr(starts(), vec![1i32, 0, 1].into(), values(), [2, 2]).unwrap();
    assert_eq!(
        read(&Schema::unnamed(2), &table.with_absent_missing()),
        "[[NaN, 6.0], [5.0, 7.0]]"
    );
}

#[test]
fn damaged_sparse_matrices_are_refused() {
    for (starts, indices) in [
        (vec![0, 3], vec![0, 1]),
        (vec![2, 1], vec![0, 1]),
        (vec![0, 2], vec![0, 2]),
        (vec![0, 2], vec![-1, 0]),
        (vec![0], vec![]),
    ] {
        let table = Table::csr(starts.into(), indices.into(), vec![1.0, 2.0].into(), [1, 2]);
        assert!(table.err().unwrap().to_string().contains("damaged"));
    }
}

#[test]
fn chunks_masks_and_units_give_plain_seconds() {
    let chunk = |values: Values<'static>, nulls| Chunk { values, nulls };
    let days = Column::new(
        Storage::Numbers(Scale::DAYS),
        vec![
            chunk(vec![1, i32::MIN].into(), Nulls::Sentinel(i32::MIN.into())),
            chunk(Vec::<i32>::new().into(), Nulls::None),
            chunk(
                vec![-2, 9].into(),
                Nulls::Validity {
                    bytes: vec![0b0100u8].into(),
                    offset: 2,
                },
            ),
        ],
    );
    let ticks = vec![86_400_000_000_000i64, 1, -172_800_000_000_000, 1];
    let nanoseconds = Column::numbers(ticks)
        .with_scale(Scale::NANOSECONDS)
        .with_mask(vec![0u8, 1, 0, 1].into());
    for column in [days, nanoseconds] {
        assert_eq!(
            read(&Schema::unnamed(1), &Table::frame(vec![column]).unwrap()),
            "[[86400.0, NaN, -172800.0, NaN]]"
        );
    }
}

#[test]
fn columns_match_by_name_and_categories_by_label() {
    let train = named(vec![
        ("size", Column::numbers(vec![1.0, 2.0, 3.0])),
        ("city", strings(&["Oslo", "Bern", ""])),
    ]);
    let schema = Schema::of(&train).unwrap();
    assert_eq!(read(&schema, &train), "[[1.0, 2.0, 3.0], [1.0, 0.0, NaN]]");

    let levels = Labels::from_iter(["Rome", "Oslo", "Bern"].map(Label::from));
    for codes in [vec![3, 1], vec![3, 1, 0, 4]] {
        let rows = codes.len();
        let factor = Column::coded(codes, levels.clone(), LabelOrder::Declared).with_first_code(1);
        let later = named(vec![
            ("extra", Column::unsupported("list", rows)),
            ("city", factor),
            ("size", Column::numbers(vec![0.0; rows])),
        ]);
        assert!(read(&schema, &later).ends_with(&format!("[0.0{}]]", ", NaN".repeat(rows - 1))));
    }

    let one = |value: f64| Column::numbers(vec![value]);
    assert!(
        refusal(
            &schema,
            &named(vec![("size", one(1.0)), ("town", one(1.0))])
        )
        .contains("'city'")
    );
    assert!(
        refusal(
            &schema,
            &named(vec![("size", one(1.0)), ("city", one(1.0))])
        )
        .contains("'Bern'")
    );
    assert!(
        refusal(
            &schema,
            &named(vec![("size", strings(&["big"])), ("city", one(NAN))])
        )
        .contains("'big'")
    );
    assert_eq!(
        read(
            &schema,
            &named(vec![("size", one(1.0)), ("city", one(NAN))])
        ),
        "[[1.0], [NaN]]"
    );
    assert_eq!(
        read(&schema, &Table::row_major(vec![4.0, 1.0], 1, 2).unwrap()),
        "[[4.0], [1.0]]"
    );
}

#[test]
fn numbers_match_numeric_labels_by_value() {
    let labels = Labels::from(vec![Label::Int(30), Label::Int(10)]);
    let schema = Schema::of(&named(vec![(
        "shop",
        Column::coded(vec![0, 1], labels, LabelOrder::Declared),
    )]))
    .unwrap();
    assert_eq!(
        read(
            &schema,
            &named(vec![("shop", Column::numbers(vec![10, 1, 30]))])
        ),
        "[[1.0, NaN, 0.0]]"
    );
    assert_eq!(
        read(&schema, &named(vec![("shop", strings(&["10", "1", "30"]))])),
        "[[1.0, NaN, 0.0]]"
    );
}

#[test]
fn given_names_fall_back_to_positions_but_never_cross() {
    let table = named(vec![
        ("a", Column::numbers(vec![1.0])),
        ("b", Column::numbers(vec![2.0])),
    ]);
    let own = Schema::of(&table).unwrap();
    let renamed = own.with_given_names(vec!["x".into(), "y".into()]).unwrap();
    assert_eq!(read(&renamed, &table), "[[1.0], [2.0]]");
    assert!(own.with_given_names(vec!["b".into(), "a".into()]).is_err());
}
