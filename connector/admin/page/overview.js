// Draws the /status of many pipelines.

/**
 * By name: its row, and its latest reports. @type {Map<string, {row: Element, reports: Object[]}>}
 */
let known = new Map();

/** @param {string} value @param {string} label @param {string} className @return {HTMLElement} */
function figure(value, label, className = '') {
  return element('span', 'quiet', element('b', className, value), ' ', label);
}

/** A row and its link stay, so that a click or the focus is not lost. @return {HTMLElement} */
function newRow({pipeline, url}) {
  const link = Object.assign(element('a', '', pipeline), {href: url});
  return element(
      'li', 'card', element('h3', '', link), element('span', 'badge'), element('div', 'figures'),
      element('p', ''));
}

/** @param {Element} row @param {Object[]} reports the oldest first */
function fill(row, reports) {
  const [first, now] = [reports[0], reports.at(-1)];
  const [, badge, figures, problem] = row.children;
  const className = tone(now.condition);
  row.classList.toggle('down', className === 'bad');
  Object.assign(badge, {textContent: now.condition, className: `badge ${className}`});
  figures.replaceChildren(
      figure(perSecond(now.read - first.read, now.uptime_seconds - first.uptime_seconds), 'read'),
      figure(count(now.lag), now.lag > 0 ? `lag, ${span(now.age_seconds)}` : 'lag'),
      figure(
          count(now.dead_letters), now.dead_letters === 1 ? 'dead letter' : 'dead letters',
          now.dead_letters > 0 ? 'warn' : ''));
  const text = [
    now.problem, now.restarts > 0 && `Restarted ${counted(now.restarts, 'time')}.`
  ].filter(Boolean).join(' · ');
  if (problem.textContent !== text) problem.textContent = text;
  problem.className = className === 'bad' ? 'bad' : 'quiet';
}

follow(({version, pipelines}) => {
  known = new Map(pipelines.map((each) => {
    const {row, reports} = known.get(each.pipeline) ?? {row: newRow(each), reports: []};
    // After a restart the counts begin again.
    const earlier = reports.filter((report) => report.uptime_seconds < each.uptime_seconds + 1);
    return [each.pipeline, {row, reports: [...earlier.slice(-5), each]}];
  }));
  const rows = [...known.values()].map(({row}) => row);
  for (const {row, reports} of known.values()) fill(row, reports);
  const shown = byId('pipelines').children;
  if (rows.length !== shown.length || rows.some((row, place) => row !== shown[place]))
    byId('pipelines').replaceChildren(...rows);

  const running = pipelines.filter((each) => each.condition === 'running').length;
  showState(
      `${running} of ${pipelines.length} running`, tone(pipelines[0]?.condition ?? 'stopped'));
  byId('facts').textContent = `Penstock ${version}`;
});
