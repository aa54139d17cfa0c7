//! Whether the host's comparisons of a fieldless enum are what a derive would give.
//!
//! Each function takes the variants with their discriminants, and tries every method of its trait.

fn for_all_pairs<E: Copy>(variants: &[(E, i128)], holds: impl Fn((E, i128), (E, i128)) -> bool) -> bool {
    variants.iter().all(|&left| variants.iter().all(|&right| holds(left, right)))
}

pub fn equality<E: Copy + PartialEq>(variants: &[(E, i128)]) -> bool {
    for_all_pairs(variants, |(a, i), (b, j)| [a == b, a != b] == [i == j, i != j])
}

pub fn partial_order<E: Copy + PartialOrd>(variants: &[(E, i128)]) -> bool {
    for_all_pairs(variants, |(a, i), (b, j)| {
        a.partial_cmp(&b) == Some(i.cmp(&j)) && [a < b, a <= b, a > b, a >= b] == [i < j, i <= j, i > j, i >= j]
    })
}

pub fn order<E: Copy + Ord>(variants: &[(E, i128)]) -> bool {
    let number = |value: E| {
        let is_it = |(variant, _): &&(E, i128)| std::mem::discriminant(variant) == std::mem::discriminant(&value);
        variants.iter().find(is_it).map(|&(_, number)| number)
    };
    let (Some(&(least, low)), Some(&(greatest, high))) =
        (variants.iter().min_by_key(|it| it.1), variants.iter().max_by_key(|it| it.1))
    else {
        return true;
    };
    // `clamp` may panic unless the order is right.
    partial_order(variants)
        && for_all_pairs(variants, |(a, i), (b, j)| a.cmp(&b) == i.cmp(&j))
        && for_all_pairs(variants, |(a, i), (b, j)| {
            let chosen = [a.max(b), a.min(b), a.clamp(least, b), a.clamp(b, greatest)];
            chosen.map(number) == [i.max(j), i.min(j), i.clamp(low, j), i.clamp(j, high)].map(Some)
        })
}
