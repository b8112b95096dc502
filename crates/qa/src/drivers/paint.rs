//! Draws a terminal's screen, or plain text, as a PNG.

use std::convert::Infallible;

use anyhow::Result;
use autoland_model::text::printable;
use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::{FONT_9X18, FONT_9X18_BOLD};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Baseline, Text};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use vt100::{Cell, Color, Screen};

pub(super) const ROWS: u16 = 30;
pub(super) const COLUMNS: u16 = 100;

const CELL: Size = Size::new(9, 18);
const MARGIN: u32 = 8;
const WIDTH: u32 = CELL.width * COLUMNS as u32 + 2 * MARGIN;
const HEIGHT: u32 = CELL.height * ROWS as u32 + 2 * MARGIN;

const PAPER: u32 = 0x1b1d22;
const INK: u32 = 0xdcdee3;
const NAMED_COLOURS: [u32; 16] = [
    0x1b1d22, 0xe5605c, 0x62c073, 0xdcb654, 0x5b9bec, 0xc07ae0, 0x4fbcc6, 0xdcdee3, 0x7b808c,
    0xff8782, 0x8ae09a, 0xf5d67c, 0x86baff, 0xdc9ff7, 0x7cdbe3, 0xffffff,
];

/// A picture of `screen`. The cursor is left out, so that it never tells two pictures apart.
pub(super) fn screen(screen: &Screen) -> Result<Vec<u8>> {
    let mut canvas = Canvas(PAPER.to_be_bytes()[1..].repeat((WIDTH * HEIGHT) as usize));
    for (row, column) in (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (row, column))) {
        let x = MARGIN + u32::from(column) * CELL.width;
        let y = MARGIN + u32::from(row) * CELL.height;
        if let Some(cell) = screen.cell(row, column) {
            let Ok(()) = canvas.draw_cell(cell, Point::new(x as i32, y as i32));
        }
    }
    let mut png = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
    encoder.write_image(&canvas.0, WIDTH, HEIGHT, ExtendedColorType::Rgb8)?;
    Ok(png)
}

/// A picture of as much of the start of `text` as fits on a screen.
pub(super) fn text(text: &str) -> Result<Vec<u8>> {
    let text = printable(&text[..text.floor_char_boundary(20_000)]).replace('\n', "\r\n");
    let mut parser = vt100::Parser::new(ROWS, COLUMNS, text.len());
    parser.process(text.as_bytes());
    parser.screen_mut().set_scrollback(usize::MAX);
    screen(parser.screen())
}

/// Three bytes for each pixel, row by row.
struct Canvas(Vec<u8>);

impl Canvas {
    fn draw_cell(&mut self, cell: &Cell, corner: Point) -> Result<(), Infallible> {
        let plain_ink = if cell.dim() { NAMED_COLOURS[8] } else { INK };
        let (ink, paper) = (colour(cell.fgcolor(), plain_ink), colour(cell.bgcolor(), PAPER));
        let (ink, paper) = if cell.inverse() { (paper, ink) } else { (ink, paper) };
        if paper != rgb(PAPER) {
            let width = CELL.width * if cell.is_wide() { 2 } else { 1 };
            self.fill_solid(&Rectangle::new(corner, Size::new(width, CELL.height)), paper)?;
        }
        let mut fill = |&(x, y, width, height): &Bar| {
            let bar = Rectangle::new(corner + Point::new(x, y), Size::new(width, height));
            self.fill_solid(&bar, ink)
        };
        if cell.underline() {
            fill(&(0, 16, 9, 1))?;
        }
        let Some(sign) = cell.contents().chars().next().filter(|sign| *sign != ' ') else {
            return Ok(());
        };
        let Some(letter) = in_font(sign) else { return bars(sign).iter().try_for_each(fill) };
        let style = MonoTextStyle::new(if cell.bold() { &FONT_9X18_BOLD } else { &FONT_9X18 }, ink);
        Text::with_baseline(letter.encode_utf8(&mut [0; 4]), corner, style, Baseline::Top)
            .draw(self)
            .map(drop)
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(WIDTH, HEIGHT)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(point, colour) in pixels {
            let at = (point.y as usize * WIDTH as usize + point.x as usize) * 3;
            if let Some(pixel) = self.0.get_mut(at..at + 3) {
                pixel.copy_from_slice(&[colour.r(), colour.g(), colour.b()]);
            }
        }
        Ok(())
    }
}

fn rgb(value: u32) -> Rgb888 {
    let [_, red, green, blue] = value.to_be_bytes();
    Rgb888::new(red, green, blue)
}

/// The indexed colours are xterm's: 16 by name, a cube with sides of 6, and 24 greys.
fn colour(colour: Color, default: u32) -> Rgb888 {
    match colour {
        Color::Default => rgb(default),
        Color::Rgb(red, green, blue) => Rgb888::new(red, green, blue),
        Color::Idx(index @ ..16) => rgb(NAMED_COLOURS[usize::from(index)]),
        Color::Idx(index @ 16..232) => {
            let level =
                |step: u8| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / step % 6)];
            Rgb888::new(level(36), level(6), level(1))
        }
        Color::Idx(index) => rgb(0x010101 * (8 + 10 * u32::from(index - 232))),
    }
}

/// `sign` or one like it, if the font has that. It has only Latin-1.
fn in_font(sign: char) -> Option<char> {
    Some(match sign {
        ..='ÿ' => sign,
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '–' | '—' | '−' => '-',
        '→' | '›' | '❯' | '▶' | '▸' | '➜' => '>',
        '←' | '‹' | '◀' => '<',
        '↑' | '▲' => '^',
        '↓' | '▼' => 'v',
        '✗' | '✘' | '✖' | '❌' => '×',
        '★' | '☆' => '*',
        '○' | '◯' => 'o',
        _ => return None,
    })
}

/// A rectangle in a cell: left, top, width and height.
type Bar = (i32, i32, u32, u32);

/// The shape of a sign that the font lacks. An unknown one is an empty box.
fn bars(sign: char) -> &'static [Bar] {
    const LEFT: Bar = (0, 9, 5, 1);
    const RIGHT: Bar = (4, 9, 5, 1);
    const UP: Bar = (4, 0, 1, 10);
    const DOWN: Bar = (4, 9, 1, 9);
    match sign {
        '─' | '━' | '═' => &[LEFT, RIGHT],
        '│' | '┃' | '║' => &[UP, DOWN],
        '┌' | '╭' | '┏' | '╔' => &[RIGHT, DOWN],
        '┐' | '╮' | '┓' | '╗' => &[LEFT, DOWN],
        '└' | '╰' | '┗' | '╚' => &[RIGHT, UP],
        '┘' | '╯' | '┛' | '╝' => &[LEFT, UP],
        '├' | '┣' | '┡' | '╠' => &[UP, DOWN, RIGHT],
        '┤' | '┫' | '┩' | '╣' => &[UP, DOWN, LEFT],
        '┬' | '┳' | '╦' => &[LEFT, RIGHT, DOWN],
        '┴' | '┻' | '╩' => &[LEFT, RIGHT, UP],
        '─'..='╿' => &[LEFT, RIGHT, UP, DOWN],
        '░' | '▒' => &[(2, 3, 1, 1), (6, 7, 1, 1), (2, 11, 1, 1), (6, 15, 1, 1)],
        '▀'..='▟' => &[(0, 0, 9, 18)],
        '•' | '●' | '■' => &[(2, 7, 5, 5)],
        '…' => &[(1, 13, 1, 1), (4, 13, 1, 1), (7, 13, 1, 1)],
        '✓' | '✔' | '✅' => {
            &[(1, 9, 2, 2), (2, 11, 3, 2), (4, 9, 2, 2), (5, 7, 2, 2), (6, 5, 2, 2)]
        }
        _ => &[(1, 4, 7, 1), (1, 13, 7, 1), (1, 4, 1, 10), (7, 4, 1, 10)],
    }
}
