"""The model of people who are measured over days: daily records, visits, and series within the day."""
