package r
import "o.test/p"
a: p