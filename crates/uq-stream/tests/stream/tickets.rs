//! Tickets survive serialisation in self-describing and in positional formats.

use serde::Serialize;
use serde::de::DeserializeOwned;
use uq_stream::{Calibration, ClassStream, Family};

use crate::identity_model::create_stream;

/// Returns `value` after a round trip through JSON, and after one through postcard.
fn copy_by_serialising<T: Serialize + DeserializeOwned>(value: &T) -> [T; 2] {
    [
        serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap(),
        postcard::from_bytes_exact(&postcard::to_vec(value).unwrap()).unwrap(),
    ]
}

#[test]
fn tickets_are_unchanged_by_a_round_trip_even_with_infinite_values() {
    let mut stream = create_stream(|settings| settings.calibration = Calibration::Aci);
    let mut unbounded_count = 0;
    for row in 0..100 {
        let input = (row % 7 != 3).then_some(f64::from(row).cos());
        let (forecast, ticket) = stream.issue(&[input]).unwrap();
        unbounded_count += i32::from(forecast.bounds.width().is_infinite());
        let [json_copy, postcard_copy] = copy_by_serialising(&ticket);
        assert_eq!(format!("{json_copy:?}"), format!("{ticket:?}"));
        assert_eq!(format!("{postcard_copy:?}"), format!("{ticket:?}"));
        stream.resolve(postcard_copy, f64::from(row * row).sin()).unwrap();
    }
    assert!((27..100).contains(&unbounded_count), "{unbounded_count}");
}

#[test]
fn class_tickets_are_unchanged_by_a_round_trip() {
    let mut stream =
        ClassStream::new(create_stream(|settings| settings.family = Family::Binomial)).unwrap();
    for label in ["a", "b", "c"].repeat(20) {
        let (_, ticket) = stream.issue(&[0.3]).unwrap();
        let [json_copy, postcard_copy] = copy_by_serialising(&ticket);
        assert_eq!(format!("{json_copy:?}"), format!("{ticket:?}"));
        assert_eq!(format!("{postcard_copy:?}"), format!("{ticket:?}"));
        stream.resolve(json_copy, label).unwrap();
    }
}
