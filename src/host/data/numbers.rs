//! Finds the numbers in an answer that no code printed.

/// Each number as written, with its value and its decimals. Thousands may be set apart by commas.
fn numbers(text: &str) -> Vec<(&str, f64, i32)> {
    let (bytes, mut found, mut at) = (text.as_bytes(), Vec::new(), 0);
    let digits = |from: usize| bytes.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
    while at < bytes.len() {
        let start = at;
        at += digits(at);
        if at == start {
            at += 1;
            continue;
        }
        while bytes.get(at) == Some(&b',') && digits(at + 1) == 3 && !text[start..at].starts_with('0') {
            at += 4;
        }
        let decimals = if bytes.get(at) == Some(&b'.') { digits(at + 1) } else { 0 };
        at += decimals + usize::from(decimals > 0);
        let mut exponent = 0;
        if let Some([b'e' | b'E', b'-' | b'+']) = bytes.get(at..at + 2).filter(|_| digits(at + 2) > 0) {
            let end = at + 2 + digits(at + 2);
            (exponent, at) = (text[at + 1..end].parse().unwrap_or(0), end);
        }
        let before = text[..start].chars().rev().take(2).collect::<Vec<_>>();
        // Part of a name, as in R2; or the number of a list's item.
        let is_label = before.first().is_some_and(|c| c.is_alphabetic() || *c == '_')
            || matches!(before.first(), None | Some('\n')) && text[at..].starts_with(". ");
        let negative = matches!(before[..], ['-' | '−'] | ['-' | '−', ' ' | '\n' | '(' | '[' | '$']);
        if let (false, Ok(value)) = (is_label, text[start..at].replace(',', "").parse::<f64>()) {
            found.push((
                &text[start..at],
                if negative { -value } else { value },
                (decimals as i32).saturating_sub(exponent),
            ));
        }
    }
    found
}

/// Those of `answer` that are not in `printed`, allowing for rounding and for a share written as a percentage.
pub fn unprinted<'a>(answer: &'a str, printed: &str) -> Vec<&'a str> {
    let known = numbers(printed);
    let is_known = |&(written, value, decimals): &(&str, f64, i32)| {
        let scales: &[f64] = if answer.contains(&format!("{written}%")) { &[1.0, 100.0] } else { &[1.0] };
        let close = |other: f64| (other - value).abs() <= 0.500_001 * 10f64.powi(decimals.saturating_neg());
        known.iter().any(|(text, other, _)| {
            *text == written && !other.is_finite() || scales.iter().any(|scale| close(other * scale))
        })
    };
    numbers(answer).into_iter().filter(|number| !is_known(number)).map(|number| number.0).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn rounding_is_allowed_and_invention_is_not() {
        let printed = "mean 1234.5678\nshare 0.256\nslope -3.2\np 1.5e-05";
        assert!(unprinted("1. It is 1,234.57, or 25.6%; slope -3.2, p 0.000015, R2", printed).is_empty());
        assert_eq!(unprinted("It is 1234.6 or 1234.55, 26 of them, slope 3.2", printed), ["1234.55", "26", "3.2"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_backs_itself(text in "[-0-9.,eE+% é\n]{0,30}") {
            prop_assert!(unprinted(&text, &text).is_empty());
        }
    }
}
