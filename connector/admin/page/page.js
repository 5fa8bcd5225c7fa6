// Draws the /status of one pipeline.

/** @typedef {(of: (status: Object) => number|undefined) => number|undefined} Change */

/** The latest reports, oldest first. Rates are taken across them. @type {Object[]} */
const reports = [];

/** @return {SVGElement} */
function shape(tag, attributes, text = '') {
  const made = document.createElementNS(byId('chart').namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

/**
 * How much a figure has grown over the reports, or with one report since the start. @type {Change}
 */
function change(of) { return of(reports.at(-1)) - (reports.length > 1 ? of(reports[0]) ?? 0 : 0); }

/** @return {string} */
function rate(of) { return perSecond(change(of), change((status) => status.uptime_seconds)); }

/**
 * `part` is a part of the report, which may have an outage and dead letters. @return {HTMLElement}
 */
function card(title, kind, figure, part, ...lines) {
  return element(
      'div', part.outage ? 'card down' : 'card', figure && element('span', 'rate', figure),
      element('h3', '', title, ' ', element('span', 'quiet', kind)),
      ...lines.map((line) => line && element('p', 'quiet', line)),
      part.dead_letters > 0 && element('p', 'warn', counted(part.dead_letters, 'dead letter')),
      part.outage &&
          element(
              'p', 'bad', `Unavailable for ${span(part.outage.seconds)}: ${part.outage.message}`));
}

/** @param {Object|undefined} table @return {string[]} */
function tableLines(table) {
  if (!table) return [];
  return [
    [
      counted(table.commits, 'commit'), counted(table.conflicts, 'conflict'),
      counted(table.files, 'file')
    ].join(' · '),
    `last commit ${span(table.commit_age_seconds)} ago · newest record ${
        span(table.record_age_seconds)} old`
  ];
}

/** @return {HTMLElement} */
function sinkCard(sink) {
  const of = (figure) => (status) => status.sinks.find((each) => each.name === sink.name)?.[figure];
  const latency = change(of('write_seconds')) / change(of('writes'));
  return card(
      sink.name, sink.type, rate(of('delivered')), sink,
      [
        sink.outage ? '' : 'up', `${count(sink.delivered)} delivered`,
        Number.isFinite(latency) ? `${span(latency)} a write` : '',
        sink.retries > 0 ? `${count(sink.retries)} retried` : ''
      ].filter(Boolean)
          .join(' · '),
      ...tableLines(sink.table));
}

function drawFlow({source, records, steps, sinks, dead_letters: letters}) {
  const omitted = Object.entries(records).filter(([name, number]) => name !== 'read' && number > 0);
  const stages = [
    [card(
        source.topics.join(', '), 'Kafka', rate((status) => status.records.read),
        {...source, outage: source.registry?.outage}, `group ${source.group}`,
        `${count(records.read)} read`,
        omitted.map(([name, number]) => `${count(number)} ${name.replace('_', ' ')}`).join(' · '))],
    steps.map((step) => card(step.name, step.kind, '', step)),
    sinks.map(sinkCard),
  ];
  if (letters) {
    const types =
        Object.entries(letters.by_type).map(([type, number]) => `${count(number)} ${type}`);
    stages[2].push(card(
        letters.topic, 'dead letters', rate((status) => status.dead_letters?.count), letters,
        types.join(' · ') || 'none'));
    stages[2].at(-1).classList.add('letters');
  }
  byId('flow').replaceChildren(
      ...stages.filter((cards) => cards.length > 0)
          .flatMap((cards) => [element('span', 'arrow', '→'), element('div', 'stage', ...cards)])
          .slice(1));
}

function drawLag(history) {
  const [left, right, top, bottom] = [64, 596, 10, 186];
  const latest = history.at(-1);
  byId('lag-now').textContent = !latest ? 'not measured yet' :
                                          counted(latest.lag, 'record') +
          (latest.lag > 0 ? `, the oldest ${span(latest.age_seconds)} old` : '');
  if (!latest) return byId('chart').replaceChildren();

  const highest = Math.max(10, ...history.map((point) => point.lag));
  const unit = 10 ** Math.floor(Math.log10(highest)) / 5;
  const ceiling = Math.ceil(highest / unit) * unit;
  const start = Date.parse(history[0].time);
  const length = Math.max(Date.parse(latest.time) - start, 1);
  const x = (point) => left + (Date.parse(point.time) - start) / length * (right - left);
  const y = (lag) => bottom - lag / ceiling * (bottom - top);
  const points = history.map((point) => `${x(point)},${y(point.lag)}`).join(' ');
  byId('chart').replaceChildren(
      ...[0, ceiling / 2, ceiling].flatMap(
          (lag) =>
              [shape('line', {x1: left, x2: right, y1: y(lag), y2: y(lag)}),
               shape('text', {x: left - 8, y: y(lag) + 4, 'text-anchor': 'end'}, count(lag))]),
      shape('polygon', {points: `${left},${bottom} ${points} ${x(latest)},${bottom}`}),
      shape('polyline', {points}), shape('text', {x: left, y: bottom + 18}, clock(start)),
      shape('text', {x: right, y: bottom + 18, 'text-anchor': 'end'}, clock(latest.time)));
}

function drawPartitions(partitions) {
  const rows = partitions.map((each) => {
    const cells = [
      `${each.topic}-${each.partition}`, count(each.committed), count(each.end), count(each.lag),
      span(each.age_seconds)
    ];
    return element(
        'tr', '', ...cells.map((text) => element('td', '', text)),
        element('td', 'warn', each.paused && 'paused'));
  });
  if (rows.length === 0) rows.push(element('tr', '', element('td', 'quiet', 'None')));
  byId('partitions').replaceChildren(...rows);
}

function drawErrors(errors) {
  // Drawing them anew would undo a selection that somebody is about to copy.
  const shown = JSON.stringify(errors);
  if (shown === drawErrors.shown) return;
  drawErrors.shown = shown;
  const lines = errors.map(
      (error) => element(
          'li', '', element('time', 'quiet', clock(error.time)),
          element('span', error.level === 'error' ? 'bad' : '', error.message)));
  byId('errors').replaceChildren(...(lines.length > 0 ? lines : [element('li', 'quiet', 'None')]));
}

function draw(status) {
  document.title = `${status.pipeline} · Penstock`;
  byId('name').textContent = status.pipeline;
  showState(status.condition, tone(status.condition));
  byId('problem').textContent = tone(status.condition) === 'bad' ? status.problem : '';
  byId('facts').textContent = [
    `Penstock ${status.version}`, `up ${span(status.uptime_seconds)}`,
    `${count(status.buffered_bytes / 2 ** 20)} of ${
        count(status.memory_limit_bytes / 2 ** 20)} MiB in use`,
    counted(status.rebalances, 'rebalance'), counted(status.failed_commits, 'failed commit'),
    status.restarts > 0 && counted(status.restarts, 'restart')
  ].filter(Boolean).join(' · ');
  // A file with an error describes no flow.
  byId('flow').hidden = status.sinks.length === 0;
  drawFlow(status);
  drawLag(status.lag_history);
  drawPartitions(status.partitions);
  drawErrors(status.errors);
}

byId('all').hidden = !/\/pipelines\/[^/]+\/$/.test(location.pathname);
follow((status) => {
  // After a restart the counts begin again.
  if (status.uptime_seconds < reports.at(-1)?.uptime_seconds - 5) reports.length = 0;
  if (!(status.uptime_seconds - reports.at(-1)?.uptime_seconds < 0.2)) reports.push(status);
  if (reports.length > 6) reports.shift();
  draw(status);
});
