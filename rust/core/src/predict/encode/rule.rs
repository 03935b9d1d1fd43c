//! The one form that every split takes on encoded rows.

/// A split on bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByteRule {
    pub column: u32,
    pub mask: u8,
    pub threshold: u8,
}

impl ByteRule {
    #[inline(always)]
    pub fn goes_right(self, byte: u8) -> bool {
        byte & self.mask > self.threshold
    }
}
