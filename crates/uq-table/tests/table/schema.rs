//! Column roles, row encoding, and the schema's saved forms.

use std::collections::BTreeMap;

use uq_table::{
    AuxiliaryRole, CategoryEncoding, Column, ColumnKind, ColumnNames, ColumnRoles, ColumnSelection,
    DecimalMark, Header, Record, RowEncoder, Schema, TableSample, ValueFormat,
};

fn create_category(name: &str, levels: &[&str]) -> Column {
    Column::new(name, ColumnKind::Category(levels.iter().copied().collect()))
}

/// A schema in which every field is set.
fn create_full_schema() -> Schema {
    let mut date = Column::new("day", ColumnKind::Date);
    date.extend_range([19723.0, 19800.5]);
    let inputs = vec![
        create_category("site", &["east", "north", "west"]),
        date,
        create_category("shift", &["day", "night"]),
    ];
    let mut schema = Schema::new(inputs, create_category("failed", &["no", "yes"]));
    schema.time = Some("at".into());
    schema.auxiliary =
        AuxiliaryRole::ALL.into_iter().zip("abcdef".chars().map(String::from)).collect();
    schema.encoding = CategoryEncoding::TreatmentWithoutIntercept;
    schema.format = ValueFormat {
        missing: vec!["-999".into()],
        decimal: Some(DecimalMark::Comma),
        time_format: Some("%d/%m/%Y".into()),
    };
    schema.level = Some(0.9);
    schema.notes.insert("owner".into(), vec!["plant 2".into()]);
    schema
}

#[test]
fn each_encoding_gives_its_indicators() {
    let mut schema = create_full_schema();
    for (encoding, expected) in [
        (CategoryEncoding::OneHot, &[0.0, 1.0, 0.0, 7.5, 1.0][..]),
        (CategoryEncoding::Treatment, &[1.0, 0.0, 7.5, 1.0]),
        (CategoryEncoding::TreatmentWithoutIntercept, &[0.0, 1.0, 0.0, 7.5, 1.0]),
    ] {
        schema.encoding = encoding;
        let mut features = Vec::new();
        RowEncoder::new(&schema).encode_row([1.0, 7.5, 1.0].into_iter(), &mut features);
        assert_eq!(features, expected, "{encoding:?}");
        assert_eq!(schema.count_features(), expected.len());
    }
    let mut features = Vec::new();
    RowEncoder::new(&schema).encode_row([f64::NAN, 7.5, 0.0].into_iter(), &mut features);
    assert_eq!(format!("{features:?}"), "[NaN, NaN, NaN, 7.5, 0.0]");
}

/// If this fails, saved models no longer open: add a version to the schema, and migrate this one.
#[test]
fn the_saved_schema_keeps_its_keys() {
    let schema = create_full_schema();
    let names = schema.to_column_names();
    let expected = concat!(
        r#"{"v2":{"inputs":["#,
        r#"{"name":"site","kind":{"category":["east","north","west"]},"training_range":null},"#,
        r#"{"name":"day","kind":"date","training_range":[19723.0,19800.5]},"#,
        r#"{"name":"shift","kind":{"category":["day","night"]},"training_range":null}],"#,
        r#""target":{"name":"failed","kind":{"category":["no","yes"]},"training_range":null},"#,
        r#""time":"at","auxiliary":{"known_noise":"a","weight":"b","frequency":"c","trials":"d","#,
        r#""offset":"e","exposure":"f"},"encoding":"treatment_without_intercept","#,
        r#""format":{"missing":["-999"],"decimal":"comma","time_format":"%d/%m/%Y"},"level":0.9}}"#,
    );
    assert_eq!(names.notes["uq.schema"], [expected]);
    assert_eq!(Schema::from_column_names(&names).unwrap(), schema);
}

#[test]
fn a_saved_schema_is_loaded_strictly() {
    let names = create_full_schema().to_column_names();
    for (original, replacement) in
        [(r#","level":0.9"#, ""), (r#""level":0.9"#, r#""level":0.9,"extra":1"#), ("v2", "v9")]
    {
        let mut edited = names.clone();
        let note = names.notes["uq.schema"][0].replace(original, replacement);
        edited.notes.insert("uq.schema".into(), vec![note]);
        assert!(Schema::from_column_names(&edited).is_err(), "{original} -> {replacement}");
    }
    assert!(Schema::from_column_names(&ColumnNames { target: "other".into(), ..names }).is_err());
}

#[test]
fn the_notes_of_format_1_migrate_to_the_same_schema() {
    let notes: [(&str, &[&str]); 18] = [
        ("columns", &["site", "site", "site", "day", "shift"]),
        ("no intercept", &[]),
        ("dates", &["day"]),
        ("levels of site", &["east", "north", "west"]),
        ("levels of shift", &["day", "night"]),
        ("levels of failed", &["no", "yes"]),
        ("range of day", &["19723", "19800.5"]),
        ("known noise", &["a"]),
        ("weights", &["b"]),
        ("frequencies", &["c"]),
        ("trials", &["d"]),
        ("offset", &["e"]),
        ("exposure", &["f"]),
        ("missing", &["-999"]),
        ("decimal", &[","]),
        ("time format", &["%d/%m/%Y"]),
        ("level", &["0.9"]),
        ("owner", &["plant 2"]),
    ];
    let inputs = ["site=east", "site=north", "site=west", "day (days)", "shift=night"];
    let names = ColumnNames {
        time: Some("at".into()),
        notes: (notes.into_iter())
            .map(|(topic, values)| {
                (topic.into(), values.iter().map(|&value| value.into()).collect())
            })
            .collect(),
        ..ColumnNames::new(inputs, "failed")
    };
    let schema = Schema::from_column_names(&names).unwrap();
    assert_eq!(schema, create_full_schema());
    assert_eq!(schema.to_column_names().inputs, inputs);
}

#[test]
fn a_text_column_is_an_input_only_if_categories_are_inferred() {
    let header = Header::new(["", "date", "site", "load", "id", "y"].map(String::from).into());
    let records =
        [["1", "2024-03-01", "east", "0.5", "7", "3"], ["2", "2024-03-02", "west", "", "8", "4"]]
            .map(|cells| Record::from_cells(1, cells));
    let sample = TableSample::new("test", &header, &records, &ValueFormat::default());
    let selection = ColumnSelection { ignore: vec!["ID".into()], ..ColumnSelection::new("y") };
    for (infers_categories, inputs, copied) in
        [(true, &[2, 3][..], &[1][..]), (false, &[3], &[1, 2])]
    {
        let roles =
            ColumnRoles::infer_roles(&sample, &selection, &BTreeMap::new(), infers_categories)
                .unwrap();
        assert_eq!((roles.target, &roles.inputs[..], &roles.copied[..]), (5, inputs, copied));
    }
}
