//! A cursor over big-endian bytes. Every read is checked.

/// The input ended in the middle of an item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Truncated;

/// The bytes that have not been read yet.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        let (head, rest) = self.0.split_at_checked(length).ok_or(Truncated)?;
        self.0 = rest;
        Ok(head)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Truncated> {
        let (head, rest) = self.0.split_first_chunk().ok_or(Truncated)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        self.array().map(u32::from_be_bytes)
    }

    /// A 16-bit count, and then the bytes of that many rows of `columns` 16-bit numbers.
    #[inline]
    pub fn table(&mut self, columns: usize) -> Result<&'a [u8], Truncated> {
        let count = usize::from(self.u16()?);
        self.bytes(count * columns * 2)
    }

    /// A 16-bit count, and then that many rows of `N` 16-bit numbers.
    pub fn rows<const N: usize>(&mut self) -> Result<impl Iterator<Item = [u16; N]> + Clone + use<'a, N>, Truncated> {
        self.table(N).map(rows)
    }

    /// A 16-bit count, and then that many 16-bit numbers.
    pub fn list(&mut self) -> Result<Vec<u16>, Truncated> {
        Ok(self.rows()?.map(|[item]| item).collect())
    }
}

/// The rows of a table of 16-bit numbers.
#[inline]
pub(crate) fn rows<const N: usize>(table: &[u8]) -> impl Iterator<Item = [u16; N]> + Clone {
    table.chunks_exact(2 * N).map(|row| std::array::from_fn(|i| u16::from_be_bytes([row[2 * i], row[2 * i + 1]])))
}
