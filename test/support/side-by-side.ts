/** Tests that take minutes of waiting and little work. All start together, and each is reported by itself. */
export function sideBySide(cases) {
  let outcomes;
  before(() => {
    outcomes = Object.values(cases).map((run) => run());
    for (const outcome of outcomes) outcome.catch(() => {});
  });
  for (const [index, title] of Object.keys(cases).entries()) it(title, () => outcomes[index]);
}
