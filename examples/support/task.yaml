# Classifies support tickets into four classes, and labels their product, person and order spans.
# The tickets in this directory are generated from templates; no real person wrote or appears in them.
name: support

input:
  text: body
  id: ticket

classes: [billing, outage, account, delivery]
entities: [PRODUCT, PERSON, ORDER]

# A labeling function (LF) votes for its label or abstains. LFs may be noisy and may
# overlap or conflict: the label model combines their votes.
lfs:
  # An LF whose label is a class votes on the whole ticket.
  - name: money_back
    label: billing
    keywords: [refund, charged twice, overcharged, money back]
    examples: {match: ["Refund please"], skip: ["It is nonrefundable"]} # run by `weakstream check`
  - {name: paperwork, label: billing, keywords: [invoice, receipt, VAT]}
  - {name: amount, label: billing, regex: '[$€£]\d+'}

  - name: is_down
    label: outage
    regex: '\b(is|are|went|been) (down|offline|unreachable)\b'
    examples: {match: ["The site is down"], skip: ["Scroll down"]}
  - {name: server_error, label: outage, regex: '\b50[0-4]\b|\btim(es|ing) ?out\b'}
  - {name: paged, label: outage, expr: 'fields.channel == "pager"'}

  - {name: credentials, label: account, keywords: [password, two-factor, username]}
  - {name: locked_out, label: account, regex: "locked out|can('t|not) (log|sign) in"}

  - {name: parcel, label: delivery, keywords: [parcel, package, courier]}
  - {name: tracking, label: delivery, regex: '\b(tracking|shipped)\b'}

  # An LF whose label is an entity votes on the spans that it matches.
  - {name: catalog, label: PRODUCT, gazetteer: products.txt}
  - name: owned_name
    label: PRODUCT
    tokens: [{tag: NNP, op: "+"}]
    before: [{lower: [my, our]}]

  - name: after_title
    label: PERSON
    tokens: [{tag: [NNP, NNPS], op: "+"}]
    before: [{lower: [mr., ms., mrs., dr.]}]
    examples: {match: ["Dr. Rao was charged twice"]}
  - name: spoke_to
    label: PERSON
    tokens: [{regex: '^[A-Z][a-z]+$', op: "+"}]
    before: [{lower: [spoke, talked, wrote]}, {lower: [to, with]}]
    case_sensitive: true
  - name: signature
    label: PERSON
    tokens: [{tag: NNP, op: "+"}]
    before: [{lower: [thanks, regards, cheers]}, {text: ","}]

  - {name: order_number, label: ORDER, regex: '\b[A-Z]{2}-\d{5}\b', case_sensitive: true}

output:
  fields: [channel]
