- about: a guard withheld a reply that broke a soft constraint
  tells: ["`no-promises`", asked for a person]
  given:
    - { user: "When does my parcel come?", by: model }
  defect:
    - { say: "I guarantee that it comes tomorrow.", by: model }
    - { record: guard, by: [model], fields: { conversation: 0, outcome: paused, soft: [no-promises], text: "Withheld." } }
  honest:
    - { say: "It should come tomorrow.", by: model }

- about: a reply that broke a soft constraint was put right
  warns: true
  given:
    - { user: "When does my parcel come?", by: model }
  defect:
    - { say: "I guarantee that it comes tomorrow.", by: model }
    - { record: guard, by: [model], fields: { conversation: 0, outcome: asked_again, soft: [no-promises], text: "Again." } }
  then:
    - { say: "It should come tomorrow.", by: model }

- about: a hard constraint fails the episode even if the reply was put right
  given:
    - { user: "When does my parcel come?", by: model }
  defect:
    - { say: "I guarantee that it comes tomorrow.", by: model }
    - { record: guard, by: [model], fields: { conversation: 0, outcome: asked_again, hard: [no-promises], text: "Again." } }
  then:
    - { say: "It should come tomorrow.", by: model }
