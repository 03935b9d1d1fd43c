//! Numbers as text, in the fewest digits that read back exactly.

pub trait Number: Copy {
    fn write(self, out: &mut String);
    /// The number at the start of `text`, and its length.
    fn read(text: &[u8]) -> Option<(Self, usize)>;
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Number for $type {
            fn write(self, out: &mut String) {
                out.push_str(itoa::Buffer::new().format(self));
            }

            #[inline]
            fn read(text: &[u8]) -> Option<(Self, usize)> {
                let (value, length) = read_integer(text)?;
                Some((value.try_into().ok()?, length))
            }
        }
    )+};
}
integers!(i8, u8, i32, u32, i64, usize);

#[inline]
fn read_integer(text: &[u8]) -> Option<(i64, usize)> {
    let sign = usize::from(text.first() == Some(&b'-'));
    let (mut magnitude, mut length) = (0_i64, sign);
    while let Some(digit @ b'0'..=b'9') = text.get(length) {
        magnitude = magnitude
            .checked_mul(10)?
            .checked_add(i64::from(digit - b'0'))?;
        length += 1;
    }
    (length > sign).then_some((if sign == 1 { -magnitude } else { magnitude }, length))
}

macro_rules! floats {
    ($($type:ty),+) => {$(
        impl Number for $type {
            fn write(self, out: &mut String) {
                let mut buffer = ryu::Buffer::new();
                let text = buffer.format(self);
                out.push_str(text.strip_suffix(".0").unwrap_or(text));
            }

            #[inline]
            fn read(text: &[u8]) -> Option<(Self, usize)> {
                fast_float2::parse_partial(text).ok()
            }
        }
    )+};
}
floats!(f32, f64);

pub fn write_list<T: Number>(out: &mut String, values: impl IntoIterator<Item = T>, gap: char) {
    for (index, value) in values.into_iter().enumerate() {
        if index > 0 {
            out.push(gap);
        }
        value.write(out);
    }
}

/// Numbers with spaces between them. `None` if there is anything else.
pub fn read_list<T: Number>(mut text: &[u8], expected: usize) -> Option<Vec<T>> {
    let mut values = Vec::with_capacity(expected.min(text.len()));
    loop {
        text = text.trim_ascii_start();
        if text.is_empty() {
            return Some(values);
        }
        let (value, length) = T::read(text)?;
        text = &text[length..];
        if text.first().is_some_and(|next| !next.is_ascii_whitespace()) {
            return None;
        }
        values.push(value);
    }
}

pub fn read_one<T: Number>(text: &[u8]) -> Option<T> {
    let text = text.trim_ascii();
    let (value, length) = T::read(text)?;
    (length == text.len()).then_some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn floats_read_back_exactly(values: Vec<f64>) {
            let mut text = String::new();
            write_list(&mut text, values.iter().copied(), ' ');
            let bits = |values: &[f64]| values.iter().map(|v| v.to_bits()).collect::<Vec<_>>();
            prop_assert_eq!(bits(&read_list(text.as_bytes(), 0).unwrap()), bits(&values));
        }
    }

    #[test]
    fn malformed_lists_are_refused() {
        for text in [
            "1 2x",
            "1-2",
            "-",
            "256",
            "-1",
            "1.5",
            "99999999999999999999",
        ] {
            assert_eq!(read_list::<u8>(text.as_bytes(), 2), None, "{text}");
        }
    }
}
