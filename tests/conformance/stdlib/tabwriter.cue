import "text/tabwriter"

lines: tabwriter.Write(["name\tsize\tnote", "é\t12345", "a\t\tx", "no cells", "b\tc"])
text:  tabwriter.Write("long\tb\fa\tb\nabc\t")

// == cue export ==
// {
//     "lines": "name size note\né    12345\na     x\nno cells\nb c\n",
//     "text": "long b\na b\nabc"
// }
