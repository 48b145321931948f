# A transform's settings, then pairs of an input and its result. `{error: WORDS}` is a failure.
- transform: {type: map, map: {s: 1, l: {disk: 2}}}
  cases: [[s, 1], [l, {disk: 2}], [m, {error: 'no key "m": it has l, s'}], [1, {error: needs text}]]
- transform:
    type: match
    match:
      patterns: [{literal: a, result: 1}, {type: regexp, regexp: '^a\d+$', result: [2]}]
      fallbackValue: other
  cases: [[a, 1], [a12, [2]], [b, other], [1, {error: needs text}]]
- transform: {type: match, match: {patterns: [{literal: a, result: 1}], fallbackTo: Input}}
  cases: [[b, b]]
- transform: {type: math, math: {multiply: 4}}
  cases: [[2, 8], [0.5, 2], [0.1, 0.4], ["2", {error: needs a number}], [9223372036854775807, {error: too large}]]
- transform: {type: math, math: {type: ClampMin, clampMin: 2}}
  cases: [[1, 2], [2.5, 2.5]]
- transform: {type: math, math: {type: ClampMax, clampMax: 2}}
  cases: [[3, 2], [1, 1]]
- transform: {type: math, math: {type: ClampMax}}
  cases: [[3, {error: needs clampMax}]]
- transform: {type: string, string: {fmt: "%v-db"}}
  cases: [[a, a-db], [1, 1-db], [true, true-db], [[a, 1], "[a 1]-db"], [{b: 1, a: ~}, "map[a:<nil> b:1]-db"]]
- transform: {type: string, string: {type: TrimPrefix, trim: "https://"}}
  cases: [["https://a", a], [b, b]]
- transform: {type: string, string: {type: TrimSuffix, trim: "0"}}
  cases: [[100, "10"]]
- transform: {type: string, string: {type: Regexp, regexp: {match: 'iam::(\d+):', group: 1}}}
  cases: [["arn:aws:iam::42:role", "42"], [x, {error: does not match}]]
- transform: {type: string, string: {type: Join, join: {separator: ", "}}}
  cases: [[[a, 1], "a, 1"], [[], ""], [a, {error: needs a list}]]
- transform: {type: string, string: {type: Replace, replace: {search: ".", replace: ""}}}
  cases: [[a.b.c, abc]]
- transform: {type: string, string: {type: Convert, convert: ToUpper}}
  cases: [[aé, AÉ]]
- transform: {type: string, string: {type: Convert, convert: ToLower}}
  cases: [[AB, ab]]
- transform: {type: string, string: {type: Convert, convert: ToJson}}
  cases: [[{b: "<", a: 1.0}, '{"a":1,"b":"\u003c"}']]
- transform: {type: string, string: {type: Convert, convert: ToBase64}}
  cases: [[hi, aGk=]]
- transform: {type: string, string: {type: Convert, convert: FromBase64}}
  cases: [[aGk=, hi], ["?", {error: not base64}]]
- transform: {type: string, string: {type: Convert, convert: ToSha1}}
  cases: [[abc, a9993e364706816aba3e25717850c26c9cd0d89d]]
- transform: {type: string, string: {type: Convert, convert: ToSha256}}
  cases: [[abc, ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad]]
- transform: {type: string, string: {type: Convert, convert: ToSha512}}
  cases:
    - - abc
      - ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f
- transform: {type: string, string: {type: Convert, convert: ToAdler32}}
  cases: [[Wikipedia, "300286872"]]
- transform: {type: convert, convert: {toType: string}}
  cases: [[1, "1"], [1.5, "1.5"], [true, "true"], [a, a], [[1], {error: cannot become text}]]
- transform: {type: convert, convert: {toType: int}}
  cases: [["-7", -7], [2.9, 2], [true, 1], ["1.5", {error: an integer}]]
- transform: {type: convert, convert: {toType: bool}}
  cases: [[T, true], ["0", false], [1, true], [2, false], ["yes", {error: a boolean}]]
- transform: {type: convert, convert: {toType: float64}}
  cases: [["1.5", 1.5], [2, 2], [false, 0], [NaN, {error: a number}]]
- transform: {type: convert, convert: {toType: float64, format: quantity}}
  cases: [[250m, 0.25], [1.5Ki, 1536], [2G, 2000000000], ["1e3", 1000], ["7", 7], [1KB, {error: a number}]]
- transform: {type: convert, convert: {toType: object, format: json}}
  cases: [['{"a": 1}', {a: 1}], ["[]", {error: a map}]]
- transform: {type: convert, convert: {toType: array, format: json}}
  cases: [["[1]", [1]]]
