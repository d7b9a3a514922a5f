//! Values as the log holds them, for the tests of matchers and phrases.

use seamline_core::json::Json;
use seamline_core::record::{Body, Call};
use seamline_evidence::keys::MaskKey;
use seamline_evidence::mask::{MaskView, Masker, Rules};

/// `args` as they are stored in a call, and the view of a reader who has the mask key or lacks it.
pub(crate) fn recorded(rules: Rules, args: &Json, has_key: bool) -> (Json, MaskView) {
    let (masker, raw) = (Masker::new(MaskKey::new("k"), rules), args.to_raw());
    let record = masker.mask(&Body::Call(Call { args: Some(&raw), ..Call::default() }).into());
    let record = Json::parse(record.as_str()).unwrap();
    let mask_view = MaskView::new(&masker.stored(), has_key.then_some(masker.key()));
    mask_view.learn(record.get("hints").and_then(Json::as_str).unwrap_or_default());
    (record.get("args").unwrap().clone(), mask_view)
}
