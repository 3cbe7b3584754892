//! Parses a comma-separated list of addresses from one command-line argument.

use std::str::FromStr;

use crate::model::{Address, AddressError};

/// Addresses separated by commas. A comma inside a quoted name separates nothing.
#[derive(Clone, PartialEq)]
pub struct Addresses(Vec<Address>);

impl FromStr for Addresses {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Addresses, AddressError> {
        let (mut quoted, mut escaped) = (false, false);
        let separates = |character| {
            quoted ^= character == '"' && !escaped;
            escaped = character == '\\' && !escaped;
            character == ',' && !quoted
        };
        let addresses = text.split(separates).map(|part| part.trim().parse());
        addresses.collect::<Result<_, _>>().map(Addresses)
    }
}

/// Collects the addresses from every occurrence of a repeated flag.
pub fn flatten_addresses<C: FromIterator<Address>>(lists: &[Addresses]) -> C {
    lists.iter().flat_map(|list| list.0.clone()).collect()
}
