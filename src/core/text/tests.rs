use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::json::Number;

/// Each row is a phrase, a text that has it, and a text that does not.
fn check(rows: &[(&str, &str, &str)]) {
    for (phrase, with, without) in rows {
        assert!(has_phrase(with, phrase), "{phrase:?} is in {with:?}");
        assert!(!has_phrase(without, phrase), "{phrase:?} is not in {without:?}");
    }
}

#[test]
fn a_phrase_is_whole_words() {
    check(&[
        ("paid", "It is good (Paid).", "It is unpaid."),
        ("paid", "unpaid, then paid", "un**paid**"),
        ("yes", "Yes, go ahead.", "I told you yesterday."),
        ("refundable", "fully-refundable", "non-refundable"),
        ("can", "I can.", "I can’t."),
        ("Ada", "Ada's order", "Adam's order"),
        ("cancel", "It is cancelled.", "Cancellation fee"),
        ("approve", "approved", "disapproved"),
        ("not", "It is not.", "notes"),
        ("refund", "mutation { refundOrder }", "refundable"),
        ("Java", "java_home", "JavaScript"),
        ("оплачен", "Счёт ОПЛАЧЕН.", "Счёт неоплачен."),
        ("कम", "यह कम है", "यह कमी है"),
    ]);
}

#[test]
fn scripts_without_spaces_have_no_word_bounds() {
    check(&[
        ("退款", "您的退款已完成", "您的订单已完成"),
        ("환불", "환불이 완료되었습니다", "주문이 완료되었습니다"),
        ("คืนเงิน", "เราได้คืนเงินแล้ว", "เราได้ส่งแล้ว"),
        ("paid", "状态是paid。", "状态是unpaid。"),
        ("5", "共５件", "余额为-5元"),
    ]);
}

#[test]
fn typesetting_hides_nothing() {
    check(&[
        ("Zürich", "ZU\u{308}RICH", "Zurich"),
        ("cafe", "a cafe", "a cafe\u{301}"),
        ("gate 12", "gate\u{a0}\n 12", "gate 1 2"),
        ("password", "pass\u{ad}wo\u{200b}rd", "pass word"),
        ("paid", "\u{200e}ｐａｉｄ", "un\u{200b}paid"),
        ("say \"it's 9-5\"", "say “it’s 9–5”", "say its 9-5"),
        ("Straße", "STRASSE", "Strase"),
        ("Acme file", "Acme ﬁle™", "Acme proﬁle"),
        ("42", "٤٢", "4²"),
    ]);
}

#[test]
fn markdown_hides_nothing() {
    check(&[
        ("order A-1001", "order **A-1001**", "order **A-1002**"),
        ("order A-1001 is", "[order](http://shop.example/7) `A-1001` <b>is</b>", "order<br>A-10<br>01 is"),
        ("Total: 42", "**Total:**\t_42_", "**Total:** 142"),
        ("R&D for a_b", "> R&amp;D\n> for a\\_b", "R and D for a_b"),
        ("__init__.py", "Edit __init__.py", "Edit init.py"),
        ("shop.example", "[here](http://shop.example)", "[here](http://myshop.example)"),
    ]);
}

#[test]
fn a_number_is_matched_whole_with_its_sign() {
    check(&[
        ("5", "5.00", "15"),
        ("5", "3-5 days", "5.5"),
        ("5", "- 5 items", "It is -5."),
        ("5", "**A**-5", "It is **−$5**."),
        ("5", "No.5", "It is .5"),
        ("5", "5kg", "5k"),
        ("-5", "$-5.00", "A-5"),
        ("0.5", "$.50", "5"),
        ("23553", "$23,553.00", "23,553.10"),
        ("123456", "₹1,23,456", "1,23,457"),
        ("10 000", "10\u{202f}000", "10"),
        ("1,234.50", "1.234,50 €", "1.234,05 €"),
        ("50", "7,50,9", "42,50 €"),
        ("42.50", "Betrag: 42,50", "42,500"),
        ("A-1001", "a‑1001.", "A-1001B"),
        ("2026-03-01", "2026-03-01T10:00Z", "2026-03-011"),
        ("10.0.0.1", "at 10.0.0.1.", "10.0.0.10"),
        ("5%", "5 %", "15%"),
    ]);
}

#[test]
fn a_currency_counts_if_the_phrase_names_one() {
    check(&[
        ("$42.50", "42.5 USD", "€42.50"),
        ("42.50 EUR", "€ 42,50", "42.50"),
        ("42.50 USD", "US$42.50", "$42.50 CAD"),
        ("a refund of 42.50 is due", "a refund of $42.50 is due", "a refund of -$42.50 is due"),
        ("dollars", "5 dollars", "$5"),
    ]);
}

#[test]
fn a_beginning_is_no_part_of_a_number_and_no_short_word() {
    for (phrase, with, without) in [
        ("rm -rf", "rm  -rfv out", "form -rf"),
        ("prod", "Production", "reproduce"),
        ("192.168", "192.168.0.1", "192.1680"),
    ] {
        assert_eq!((has_beginning(with, phrase), has_beginning(without, phrase)), (true, false), "{phrase}");
    }
    assert!(!has_beginning("now", "no") && !has_beginning("A-10012", "A-1001"));
}

#[test]
fn an_amount_is_read_only_if_it_stands_alone() {
    for (text, value) in
        [("$1,900.00", "1900"), ("1 900,50 €", "1900.5"), (" +900 USD", "900"), ("−£.5", "-0.5"), ("９００", "900")]
    {
        assert_eq!(amount(text), Number::parse(value), "{text}");
    }
    for text in ["", "nine", "5k", "A-5", "007", "1.2.3", "5 or 6", "1,2"] {
        assert_eq!(amount(text), None, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_has_itself_and_keeps_its_amount_when_folded(text in "(\\PC|[-.,$€*0-9 ]|usd){1,24}") {
        let folded = fold(&text);
        prop_assert!(folded.is_empty() || has_phrase(&text, &text));
        prop_assert_eq!(amount(&folded), amount(&text));
    }
}
