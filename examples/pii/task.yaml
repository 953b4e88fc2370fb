# Finds personal data and replaces it with placeholders, such as [EMAIL_ADDRESS]:
#
#   weakstream fit examples/pii --input examples/pii/messages.jsonl --out pii.model
#   weakstream explain --model pii.model "Please charge 4111 1111 1111 1111 and write to ana@example.com"
#
# messages.jsonl is generated from templates and random values. Fit on your own text: the model learns from it
# which names the LFs miss. No set of LFs finds every name, so review a sample before you publish redacted text.
name: pii

entities: [EMAIL_ADDRESS, CREDIT_CARD, IBAN_CODE, IP_ADDRESS, PHONE_NUMBER, PERSON]

lfs:
  # These formats are unambiguous, so their LFs are authoritative: no other vote changes their matches.
  - name: email
    label: EMAIL_ADDRESS
    authoritative: true
    regex: '\w[\w.%+''-]*@[\w-]+(\.[\w-]+)*\.\pL{2,}'
    examples: {match: ["Write to o'neil+bills@mail.example.org."], skip: ["Meet @noon"]}

  # A checksum applies to the longest match only, so each layout has its own pattern.
  - name: card
    label: CREDIT_CARD
    authoritative: true
    regex: '\b(\d{12,19}|\d{4}([ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5})\b'
    checksum: luhn
    examples: {match: ["4111 1111 1111 1111 123", "3782-822463-10005"], skip: ["4111111111111112"]}
  - {name: long_card, label: CREDIT_CARD, authoritative: true, regex: '\b\d{4}([ -]\d{4}){3}[ -]\d{3}\b', checksum: luhn}
  - {name: iban, label: IBAN_CODE, authoritative: true, regex: '\b[a-z]{2}\d{2}[a-z\d]{11,30}\b', checksum: iban}
  - name: printed_iban
    label: IBAN_CODE
    authoritative: true
    regex: '\b[a-z]{2}\d{2}( [a-z\d]{4})( ((?-i:[A-Z]{4})|[a-z\d]{3}\d|\d[a-z\d]{3})){1,6}( [a-z]?\d[a-z\d]{0,2})?\b'
    checksum: iban
    examples: {match: ["Pay BE68 5390 0754 7034 from Monday", "GB29 NWBK 6016 1331 9268 19"]}

  - name: ipv4
    label: IP_ADDRESS
    authoritative: true
    regex: '(^|[^\w.]|\D\.)(((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))\b'
    group: 2 # the span is the address, without the preceding character
    examples: {match: ["from 192.0.2.17:8080"], skip: ["version 1.2.3", "300.1.2.3", "01.84.17.61.18"]}
  - name: ipv6
    label: IP_ADDRESS
    authoritative: true
    regex: '\b([\da-f]{1,4}(:[\da-f]{1,4}){7}|([\da-f]{1,4}:){1,6}(:[\da-f]{1,4}){1,6})\b'
    examples: {match: ["2001:db8::8a2e:370:7334"], skip: ["at 11:34:35"]}

  # Phone numbers resemble other numbers, so they require a distinctive layout or a nearby keyword.
  - {name: international_phone, label: PHONE_NUMBER, regex: '\+\d{1,3}[ .-]?(\(\d{1,4}\)[ .-]?)?\d([ .-]?\d){5,11}(x\d{1,5})?\b'}
  - {name: area_code_phone, label: PHONE_NUMBER, regex: '(\(\d{2,4}\) ?\d{3,4}[ .-]|\b(0{0,2}1-)?\d{3}[.-]\d{3}[.-])\d{3,4}(x\d{1,5})?\b'}
  - name: phone_after_keyword
    label: PHONE_NUMBER
    regex: '\b(phone|tel|mobile|cell|desk|fax|call|calls|text|answering|messages?|registered)\b[^\d\n+(]{0,16}\n?(\d([\x20.-]?\d){6,13})\b'
    group: 2
  - {name: phone_before_keyword, label: PHONE_NUMBER, regex: '\b(\d([\x20.-]?\d){6,13})[\x20-](office|fax|mobile|home)\b', group: 1}

  # Names have no format. The model combines these noisy LFs, and generalizes from their matches.
  - name: after_title
    label: PERSON
    tokens: &name [{regex: '^\p{Lu}(\pL*\p{Ll}[\pL-]*|\.?)$', not: {tag: [PRP, DT, IN, CC, WP, WRB, MD]}, op: "+"}]
    case_sensitive: true
    after: &no_colon [{not: {text: ":"}}] # a word before a colon is a field name
    before: [{lower: [mr., mrs., ms., dr., prof., mr, mrs, ms, dr, miss, dear, hi, hello]}]
    examples: {match: ["Ask Dr. Åberg"]}
  - name: after_name_keyword
    label: PERSON
    tokens: *name
    case_sensitive: true
    after: *no_colon
    before: [{lower: [name, named, called, user, signed, regards, thanks]}, {lower: [is, was, ":", "?", ","], op: "?"}]
  - name: after_relation
    label: PERSON
    tokens: *name
    case_sensitive: true
    before: [{lower: [by, with, says, said, starring, ask, tell, add, kid, son, daughter, wife, husband, partner, friend, colleague]}]
  - name: before_verb
    label: PERSON
    tokens: *name
    case_sensitive: true
    after: [{lower: [lives, said, says, asked, wrote, called, shouted, spent, had, who, "'s"]}]
  - name: with_initial
    label: PERSON
    regex: '\b\p{Lu}\p{Ll}+\x20\p{Lu}\.?\x20\p{Lu}\p{Ll}[\pL-]*'
    case_sensitive: true
  - name: two_proper_nouns
    label: PERSON
    tokens: [&word {tag: NNP, regex: '^\p{Lu}\p{Ll}[\pL-]*$'}, *word]
    case_sensitive: true
    before: [{not: {regex: '^(\d.*|\p{Lu}.*\p{Ll}|[Tt]he|in|at|of|on|from)$'}}]
    after: [{not: {regex: '^(\d|:|\p{Lu})'}}]
  - name: first_line
    label: PERSON
    regex: '^(\p{Lu}\p{Ll}+\x20\p{Lu}\p{Ll}[\pL-]*)\n'
    group: 1
    case_sensitive: true
  - name: in_list
    label: PERSON
    tokens: [*word]
    case_sensitive: true
    before: [{lower: [",", and]}]
    after: [{lower: [",", and, ".", "?", "!"]}]
    near: {lower: [and], within: 6}
  - name: not_a_name
    label: O
    keywords: [Hello, Hi, Dear, Mr., Mrs., Ms., Dr., Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday, Street, Avenue, Apt., Suite, Inc., Ltd., Corporation]

output:
  redact: [EMAIL_ADDRESS, CREDIT_CARD, IBAN_CODE, IP_ADDRESS, PHONE_NUMBER, PERSON]
