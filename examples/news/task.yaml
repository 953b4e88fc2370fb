# The 18 labeling functions of Luo (2019), "Weak Supervision for Sequence Modeling", Table 1, for the
# CoNLL-2003 entities. The paper lists two or three cue words per LF; this task adds the others.
#
# Add the gazetteers, with one phrase per line, to the subdirectory gazetteers, and change the
# paths below to match. Then:
#
#   weakstream fit task.yaml --input train.conll --out news.model
#   weakstream eval --model news.model --input valid.conll
#
# For raw text, remove the input section. To use the corpus's POS tags, add `pos: pos` to it.
name: news
input:
  tokens: tokens
entities: [PER, LOC, ORG, MISC]

# Most LFs have two variants: one for a sequence of capitalized tokens and one for a sequence of proper nouns.
# The `not` conditions in before and after make each match maximal. &name defines a YAML anchor and *name is its alias.
lfs:
  - name: lf01_person_list
    label: PER
    gazetteer: [gazetteers/per_athletes_freebase.txt.gz, gazetteers/per_politicians_freebase.txt.gz, gazetteers/per_wikidata.txt.gz]
    min_tokens: 2
    case_sensitive: true
    starts: &capital {regex: '^(?-i:\p{Lu})'}
  - name: lf02_person_cue_capitals
    label: PER
    tokens: &capitals [{<<: *capital, op: "+"}]
    before: &no_capital [{not: *capital}]
    after: *no_capital
    near: &person_cue
      within: 2
      lower: [mr, mr., mrs, mrs., ms, dr, dr., talk, talks, who, whose, said, says, told, president, minister,
              spokesman, chairman, leader, coach, captain]
  - name: lf03_person_cue_nouns
    label: PER
    tokens: &nouns [{tag: &proper [NNP, NNPS], op: "+"}]
    before: &no_noun [{not: {tag: *proper}}]
    after: *no_noun
    near: *person_cue

  - name: lf04_place_list
    label: LOC
    gazetteer: [gazetteers/loc_wikipedia.txt.gz, gazetteers/loc_wikipedia_redirects.txt.gz, gazetteers/loc_geonames.txt, gazetteers/loc_countries.txt]
    starts: *capital
  - name: lf05_place_ending_capitals
    label: LOC
    tokens:
      - {<<: *capital, op: "+"}
      - <<: *capital
        lower: &place_ending [airport, city, island, islands, river, sea, gulf, bay, lake, valley, county, province,
                              street, coast, strip, states, kingdom, republic]
    before: *no_capital
    after: *no_capital
  - name: lf06_place_ending_nouns
    label: LOC
    tokens: [{tag: *proper, op: "+"}, {tag: *proper, lower: *place_ending}]
    before: *no_noun
    after: *no_noun
  - name: lf07_place_cue_capitals
    label: LOC
    tokens: *capitals
    before: *no_capital
    after: *no_capital
    near: &place_cue
      within: 1
      lower: [eastern, western, northern, southern, central, arrive, arrived, arrives, near, visit, visited,
              capital, town, city, border, in]
  - {name: lf08_place_cue_nouns, label: LOC, tokens: *nouns, before: *no_noun, after: *no_noun, near: *place_cue}

  - name: lf09_organization_list
    label: ORG
    gazetteer: [gazetteers/org_wikipedia.txt.gz, gazetteers/org_companies_wikidata.txt.gz, gazetteers/org_sports_teams_freebase.txt.gz,
                gazetteers/org_agencies_freebase.txt]
    min_tokens: 2
    case_sensitive: true
    starts: *capital
  - name: lf10_organization_word_capitals
    label: ORG
    tokens: [*capital, {<<: *capital, op: "+"}]
    before: *no_capital
    after: *no_capital
    contains: &organization_word
      lower: [university, ltd, ltd., inc, inc., corp, corp., co, co., plc, group, bank, party, association, council,
              commission, ministry, union, institute, agency, committee]
  - name: lf11_organization_word_nouns
    label: ORG
    tokens: [{tag: *proper}, {tag: *proper, op: "+"}]
    before: *no_noun
    after: *no_noun
    contains: *organization_word
  - name: lf12_organization_cue_capitals
    label: ORG
    tokens: *capitals
    before: *no_capital
    after: *no_capital
    near: &organization_cue
      within: 2
      lower: [official, officials, launch, launched, company, firm, shares, announced, unit, spokesman, analyst]
  - {name: lf13_organization_cue_nouns, label: ORG, tokens: *nouns, before: *no_noun, after: *no_noun, near: *organization_cue}

  - name: lf14_nationality_list
    label: MISC
    gazetteer: [gazetteers/misc_demonyms.txt, gazetteers/misc_country_adjectives_gate.txt]
    starts: *capital
  - name: lf15_event_ending_capitals
    label: MISC
    tokens:
      - {<<: *capital, op: "+"}
      - <<: *capital
        lower: &event_ending [cup, open, championship, championships, games, league, olympics, prix, classic, series,
                              trophy, tour, war]
    before: *no_capital
    after: *no_capital
  - name: lf16_event_ending_nouns
    label: MISC
    tokens: [{tag: *proper, op: "+"}, {tag: *proper, lower: *event_ending}]
    before: *no_noun
    after: *no_noun

  - {name: lf17_not_capitalized, label: O, tokens: [{not: *capital, op: "+"}]}
  - {name: lf18_not_proper_noun, label: O, tokens: [{not: {tag: *proper}, op: "+"}]}
