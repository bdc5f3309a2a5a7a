// The ontology's search. Letter case, hyphens, underscores and the order of words make no difference.

const normalised = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ");
const withWordsApart = (text) => text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");

// Each word must begin a word of the row. "heartrate" and "HeartRate" find heart-rate by its name.
function matcher(row) {
  const text = [...row.cells].map((cell) => cell.textContent).join(" ");
  const words = ` ${normalised(text)} ${normalised(withWordsApart(text))}`;
  const name = normalised(row.querySelector("code").textContent).replaceAll(" ", "");
  return (word) => words.includes(` ${word}`) || (word.length > 3 && name.includes(word));
}

export function setUp(main) {
  const input = main.querySelector("input");
  const groups = [...main.querySelectorAll("details")].map((details) => ({
    details,
    startsOpen: details.open,
    rows: [...details.querySelectorAll("tbody tr")].map((row) => ({ row, matches: matcher(row) })),
  }));
  input.oninput = () => {
    sessionStorage.setItem("search", input.value);
    // A code such as 8867-4 is one word.
    const words = input.value.match(/\d+-\d+|[\p{L}\p{N}]+/gu)?.map(normalised) ?? [];
    for (const { details, startsOpen, rows } of groups) {
      for (const { row, matches } of rows) row.hidden = !words.every(matches);
      const found = rows.filter(({ row }) => !row.hidden).length;
      details.querySelector("summary small").textContent = found;
      details.hidden = !found;
      details.open = startsOpen || words.length > 0;
    }
    main.querySelector(".empty").hidden = groups.some(({ details }) => !details.hidden);
  };
  input.value = sessionStorage.getItem("search") ?? "";
  input.oninput();
}
