//! The constants of `math`, to as many digits as cue gives them.

use crate::Data;
use crate::number::Number;
use crate::stdlib::Constants;

const E: &str = "2.71828182845904523536028747135266249775724709369995957496696763";
const PI: &str = "3.14159265358979323846264338327950288419716939937510582097494459";
const PHI: &str = "1.61803398874989484820458683436563811772030917980576286213544861";
const SQRT2: &str = "1.41421356237309504880168872420969807856967187537694807317667974";
const SQRTE: &str = "1.64872127070012814684865078781416357165377610071014801157507931";
const SQRTPI: &str = "1.77245385090551602729816748334114518279754945612238712821380779";
const SQRTPHI: &str = "1.27201964951406896425242246173749149171560804184009624861664038";
const LN2: &str = "0.693147180559945309417232121458176568075500134360255254120680009";
const LOG2E: &str = "1.442695040888963407359924681001892137426645954152985934135449408";
pub const LN10: &str = "2.3025850929940456840179914546843642076011014886287729760333278";
const LOG10E: &str = "0.43429448190325182765112891891660508229439700580366656611445378";

pub const CONSTANTS: Constants = &[
    ("E", || float(E)),
    ("Pi", || float(PI)),
    ("Phi", || float(PHI)),
    ("Sqrt2", || float(SQRT2)),
    ("SqrtE", || float(SQRTE)),
    ("SqrtPi", || float(SQRTPI)),
    ("SqrtPhi", || float(SQRTPHI)),
    ("Ln2", || float(LN2)),
    ("Log2E", || float(LOG2E)),
    ("Ln10", || float(LN10)),
    ("Log10E", || float(LOG10E)),
    ("MaxExp", || i64::from(i32::MAX).into()),
    ("MinExp", || i64::from(i32::MIN).into()),
    ("MaxPrec", || i64::from(u32::MAX).into()),
    ("MaxBase", || 62.into()),
    ("ToNearestEven", || 0.into()),
    ("ToNearestAway", || 1.into()),
    ("ToZero", || 2.into()),
    ("AwayFromZero", || 3.into()),
    ("ToNegativeInf", || 4.into()),
    ("ToPositiveInf", || 5.into()),
    ("Below", || (-1).into()),
    ("Exact", || 0.into()),
    ("Above", || 1.into()),
];

fn float(digits: &str) -> Data {
    Number::parse_literal(digits)
        .expect("a valid number")
        .into()
}
