//! Taking pictures, and comparing them.

use std::io::Cursor;

use autoland_qa::compare;
use image::{GrayImage, ImageFormat, Luma};

use crate::bench::*;

fn png(width: u32, shade: impl Fn(u32) -> u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let image = GrayImage::from_fn(width, 10, |x, _| Luma([shade(x)]));
    image.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png).unwrap();
    bytes
}

/// Black, then one column of `blend`, then white.
fn edge(at: u32, blend: u8) -> Vec<u8> {
    png(10, |x| [0, blend, 255][(x.cmp(&at) as i8 + 1) as usize])
}

#[test]
fn the_same_flow_gives_the_same_pictures() {
    let bench = Bench::new(
        r#"<style>
          :root { color-scheme: light dark } @keyframes turn { to { rotate: 1turn } }
          input { transition: background 5s } input:focus { background: gold }
        </style>
        <p style="animation: turn 1s infinite; width: 50px">Busy</p><input placeholder=Name>
        <p style="height: 3000px"><script>document.write(new Date(0).toLocaleString())</script>"#,
    );
    let actions = [fill("Name", "Ada"), expect("1/1/1970, 12:00:00 AM")];
    let takes = bench.replay([flow("one", actions.clone()), flow("two", actions)]);

    assert_clean(&takes[1]);
    let all = |take: usize| takes[take].steps.iter().chain(&takes[take].views);
    for (one, two) in all(1).zip(all(2)) {
        assert!(bench.picture(one) == bench.picture(two), "{:?} differs", one.picture);
    }
    let sizes = all(1).skip(2).map(|step| {
        let image = image::load_from_memory(&bench.picture(step)).unwrap();
        format!("{} {}x{}", step.picture.as_ref().unwrap(), image.width(), image.height())
    });
    assert_eq!(
        sizes.collect::<Vec<_>>(),
        [
            "qa-one-step-2.png 1280x800",
            "qa-one-dark-1.png 1280x800",
            "qa-one-narrow-1.png 375x667",
            "qa-one-landscape-1.png 667x375"
        ]
    );
    let (light, dark) = (bench.picture(&takes[1].steps[2]), bench.picture(&takes[1].views[0]));
    assert!(compare(&light, &dark, 0.9).unwrap().is_some());
}

#[test]
fn smoothing_is_no_difference_but_a_new_colour_is() {
    assert!(compare(&edge(5, 100), &edge(5, 160), 0.0).unwrap().is_none());
    assert_eq!(compare(&png(10, |_| 100), &png(10, |_| 160), 0.0).unwrap().unwrap().share, 1.0);
}

#[test]
fn a_difference_is_measured_and_shown_in_red() {
    assert!(compare(&edge(3, 0), &edge(5, 0), 0.2).unwrap().is_none());
    let difference = compare(&edge(3, 0), &edge(5, 0), 0.1).unwrap().unwrap();
    let picture = image::load_from_memory(&difference.picture).unwrap().into_rgb8();
    assert_eq!(difference.share, 0.2);
    assert_eq!([0, 4, 9].map(|x| picture.get_pixel(x, 0).0), [[192; 3], [255, 0, 0], [255; 3]]);
}

#[test]
fn other_sizes_differ_and_bad_pictures_are_errors() {
    assert!(compare(&png(10, |_| 0), &png(11, |_| 0), 1.0).unwrap().is_some());
    assert!(compare(b"no picture", &edge(1, 0), 0.0).is_err());
    let mut huge = Vec::new();
    GrayImage::new(8000, 5000).write_to(&mut Cursor::new(&mut huge), ImageFormat::Png).unwrap();
    let error = compare(&huge, &edge(1, 0), 0.0).unwrap_err();
    assert!(format!("{error:#}").contains("too large"), "{error:#}");
}
