// Numbers and names as the page prints them.

const SIGNIFICANT_DIGITS = 6;

export const counted = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;

// Takes a number's exact text. Digits before the point are never rounded away.
export function rounded(text) {
  if (!text.includes(".")) return text;
  const number = Number(text);
  return String(
    Math.abs(number) >= 10 ** SIGNIFICANT_DIGITS ? Math.round(number) : +number.toPrecision(SIGNIFICANT_DIGITS),
  );
}

// Cuts in the middle and keeps more of the end, since that is where IRIs and related names differ.
export function shortened(text, length) {
  const letters = [...text];
  if (letters.length <= length) return text;
  const head = Math.floor(length / 3);
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - length).join("")}`;
}
