'use strict';

// What both pages use. All data enters a page as text nodes, since errors quote records.

const byId = (id) => document.getElementById(id);
const count = (number) => number == null ? '–' : Math.round(number).toLocaleString('en-US');
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
const clock = (time) => new Date(time).toLocaleTimeString('en-GB');

/** @param {number|undefined} seconds @return {string} */
function span(seconds) {
  if (seconds == null) return '–';
  if (seconds < 1) return seconds === 0 ? '0 s' : `${(seconds * 1000).toPrecision(3)} ms`;
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

/** Children that are false or null are left out. @return {HTMLElement} */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), {className});
  made.append(...children.filter(Boolean));
  return made;
}

/** @param {number} growth @param {number} seconds @return {string} */
function perSecond(growth, seconds) {
  const rate = seconds > 0 ? Math.max(growth / seconds || 0, 0) : 0;
  return `${rate > 0 && rate < 10 ? rate.toFixed(1) : count(rate)}/s`;
}

/** @param {string} condition @return {string} a class */
function tone(condition) {
  if (condition === 'running') return 'good';
  return ['starting', 'stopping', 'reloading'].includes(condition) ? 'warn' : 'bad';
}

/** @param {string} text @param {string} className */
function showState(text, className) {
  Object.assign(byId('state'), {textContent: text, className: `badge ${className}`});
}

/** Gets /status once a second. @param {(status: Object) => void} draw */
async function follow(draw) {
  setTimeout(follow, 1000, draw);
  const status = await fetch('status', {signal: AbortSignal.timeout(5000)})
                     .then((reply) => reply.json())
                     .catch(() => null);
  document.querySelector('main').classList.toggle('stale', !status);
  if (!status) return showState('no answer', 'bad');
  draw(status);
}
