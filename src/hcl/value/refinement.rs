//! What is known of an unknown value besides its type. A `count` may depend on it, as in
//! `length(jsonencode({arn = later})) > 0`.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::sync::Arc;

use pravo_cue::number::Number;
use unicode_segmentation::UnicodeSegmentation;

use super::{Content, Type, Value, normalized};

pub enum Refinement {
    /// How a string starts.
    Prefix(Arc<str>),
    /// The range of a number, or of the length of a collection.
    Bounds(Bounds),
}

/// An inclusive range, which may have no upper end.
#[derive(Clone)]
pub struct Bounds {
    least: Number,
    most: Option<Number>,
}

impl Bounds {
    fn counting(least: usize, most: Option<usize>) -> Bounds {
        let number = |count: usize| Number::from(count as i64);
        Bounds {
            least: number(least),
            most: most.map(number),
        }
    }

    /// The narrowest bounds that contain both.
    pub fn join(self, other: Bounds) -> Bounds {
        Bounds {
            least: self.least.min(other.least),
            most: self.most.zip(other.most).map(|(a, b)| a.max(b)),
        }
    }

    /// How a number within these may compare with one within `other`.
    pub fn orders(&self, other: &Bounds) -> RangeInclusive<Ordering> {
        let lowest = (other.most.as_ref()).map_or(Ordering::Less, |most| self.least.cmp(most));
        let highest = (self.most.as_ref()).map_or(Ordering::Greater, |most| most.cmp(&other.least));
        lowest..=highest
    }
}

impl Value {
    /// An unknown string that starts with `text`.
    pub fn starting_with(text: &str) -> Value {
        // What follows may combine with the last character, unless that is punctuation.
        let is_closed =
            |last: char| last.is_ascii() && !last.is_alphanumeric() && !"<=>\r".contains(last);
        let sure = match text.grapheme_indices(true).next_back() {
            Some((at, last)) if !last.chars().all(is_closed) => &text[..at],
            _ => text,
        };
        let prefix = (!sure.is_empty()).then(|| Refinement::Prefix(normalized(sure)));
        Value::refined(Type::String, prefix)
    }

    /// An unknown number, or an unknown collection whose length is so bounded.
    pub fn bounded(ty: Type, bounds: Option<Bounds>) -> Value {
        Value::refined(ty, bounds.map(Refinement::Bounds))
    }

    fn refined(ty: Type, refinement: Option<Refinement>) -> Value {
        Value::from(Content::Unknown {
            may_be_null: ty == Type::Dynamic,
            ty: ty.into(),
            refinement: refinement.map(Arc::new),
        })
    }

    fn refinement(&self) -> Option<&Refinement> {
        match &self.content {
            Content::Unknown { refinement, .. } => refinement.as_deref(),
            _ => None,
        }
    }

    /// What an unknown string is sure to start with.
    pub fn prefix(&self) -> &str {
        match self.refinement() {
            Some(Refinement::Prefix(prefix)) => prefix,
            _ => "",
        }
    }

    /// The range of a number, whether it is known or not.
    pub fn bounds(&self) -> Option<Bounds> {
        match self.refinement() {
            Some(Refinement::Bounds(bounds)) if self.has_type(&Type::Number) => {
                Some(bounds.clone())
            }
            _ => self.as_number().map(|number| Bounds {
                least: number.clone(),
                most: Some(number.clone()),
            }),
        }
    }

    /// The range of the length of a string or a collection.
    pub fn length_bounds(&self) -> Bounds {
        match (self.refinement(), self.length(), self.elements()) {
            (Some(Refinement::Bounds(bounds)), ..) => bounds.clone(),
            (_, Some(length), _) => Bounds::counting(length, Some(length)),
            // The unknown elements of a set may turn out to be equal.
            (_, None, Some(elements)) => Bounds::counting(1, Some(elements.len())),
            _ => Bounds::counting(self.prefix().graphemes(true).count(), None),
        }
    }
}
