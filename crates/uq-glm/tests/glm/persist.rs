//! A GLM embedded in another value.

use uq_glm::{Glm, Model, Persist};

use super::*;

#[test]
fn a_deserialised_glm_is_validated_and_predicts_the_same_bits() {
    let (x, y) = draw(Family::Poisson, 50, 0);
    let x = Rows::new(&x, 2).unwrap();
    let glm = Glm::builder(Family::Poisson).fit(x, &y).unwrap();
    let json = serde_json::to_value(&glm).unwrap();
    let mut bytes = glm.to_bytes().unwrap();
    assert_eq!(json, serde_json::json!(bytes));
    let deserialised: Glm = serde_json::from_value(json).unwrap();
    assert_eq!(deserialised.predict(x).unwrap(), glm.predict(x).unwrap());

    bytes[40] ^= 1;
    let error = serde_json::from_value::<Glm>(serde_json::json!(bytes)).unwrap_err();
    assert!(error.to_string().starts_with("checksum mismatch"), "{error}");
}
