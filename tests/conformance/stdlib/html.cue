import "html"

escaped:  html.Escape("<a b=\"c\">'&\u0000")
named:    html.Unescape("&lt;&eacute;&notin; &notit; &ampere &nosuch; &nGt; & &;")
numbered: html.Unescape("&#65;&#x41 &#128; &#0; &#xd800; &#9 &#;")

// == cue export ==
// {
//     "escaped": "&lt;a b=&#34;c&#34;&gt;&#39;&amp;\u0000",
//     "named": "<é∉ ¬it; &ere &nosuch; &nGt; & &;",
//     "numbered": "AA € � � &#9 &#;"
// }
