//! Compares a picture with its golden image.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use image::{ImageFormat, ImageReader, Limits, Rgb, RgbImage};

/// More than any screen has. A small file can claim any size.
const MOST_PIXELS: u64 = 32 << 20;
/// The largest change in a channel that still counts as the same colour.
const SAME_COLOUR: u8 = 16;
/// The largest change that smoothing an edge in another way can explain.
const SAME_EDGE: u8 = 80;
const RED: Rgb<u8> = Rgb([255, 0, 0]);

/// How two pictures differ.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The share of the pixels that differ visibly, from 0 to 1.
    pub share: f64,
    /// A PNG that shows where.
    pub picture: Vec<u8>,
}

/// Compares two PNGs. `None` if at most the share `tolerance` of their pixels differ visibly.
pub fn compare(golden: &[u8], picture: &[u8], tolerance: f64) -> Result<Option<Difference>> {
    let old = decode(golden).context("cannot read the golden image")?;
    let new = decode(picture).context("cannot read the picture")?;
    let (width, height) = (old.width().max(new.width()), old.height().max(new.height()));
    let pixels = u64::from(width) * u64::from(height);
    ensure!(pixels <= MOST_PIXELS, "the pictures are too large to compare");

    let mut differing = 0_u32;
    let marked = RgbImage::from_fn(width, height, |x, y| {
        if differs(&old, &new, x, y) {
            differing += 1;
            return RED;
        }
        Rgb(new.get_pixel(x, y).0.map(|channel| 255 - (255 - channel) / 4))
    });
    let share = f64::from(differing) / pixels as f64;
    if old.dimensions() == new.dimensions() && share <= tolerance {
        return Ok(None);
    }
    let mut picture = Vec::new();
    marked.write_to(&mut Cursor::new(&mut picture), ImageFormat::Png)?;
    Ok(Some(Difference { share, picture }))
}

/// Whether `png` is all of one colour.
pub(crate) fn is_plain(png: &[u8]) -> bool {
    decode(png).is_ok_and(|image| image.pixels().all(|pixel| pixel == image.get_pixel(0, 0)))
}

/// The picture as it looks on white.
fn decode(png: &[u8]) -> Result<RgbImage> {
    let reader = || {
        let mut limits = Limits::default();
        limits.max_alloc = Some(MOST_PIXELS * 4);
        let mut reader = ImageReader::with_format(Cursor::new(png), ImageFormat::Png);
        reader.limits(limits);
        reader
    };
    let (width, height) = reader().into_dimensions()?;
    ensure!(u64::from(width) * u64::from(height) <= MOST_PIXELS, "{width}x{height} is too large");
    let image = reader().decode()?.into_rgba8();
    Ok(RgbImage::from_fn(width, height, |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0;
        let ink = |channel: u8| (u16::from(255 - channel) * u16::from(alpha) / 255) as u8;
        Rgb([red, green, blue].map(|channel| 255 - ink(channel)))
    }))
}

fn differs(old: &RgbImage, new: &RgbImage, x: u32, y: u32) -> bool {
    let (Some(was), Some(is)) = (old.get_pixel_checked(x, y), new.get_pixel_checked(x, y)) else {
        return true;
    };
    match (0..3).map(|channel| was[channel].abs_diff(is[channel])).max().unwrap_or(0) {
        change if change <= SAME_COLOUR => false,
        change if change <= SAME_EDGE => !(is_blend(*was, new, x, y) && is_blend(*is, old, x, y)),
        _ => true,
    }
}

/// Whether `colour` lies between the colours that `image` has around a point.
fn is_blend(colour: Rgb<u8>, image: &RgbImage, x: u32, y: u32) -> bool {
    let around = || {
        let row = move |y| (x.saturating_sub(1)..=x + 1).map(move |x| (x, y));
        (y.saturating_sub(1)..=y + 1)
            .flat_map(row)
            .filter_map(|(x, y)| image.get_pixel_checked(x, y))
    };
    (0..3).all(|channel| {
        around().any(|near| near[channel] <= colour[channel].saturating_add(SAME_COLOUR))
            && around().any(|near| near[channel].saturating_add(SAME_COLOUR) >= colour[channel])
    })
}
