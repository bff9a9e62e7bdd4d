//! Compiled kernels, kept from one run to the next. An entry is the text that was compiled, and then the code.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Result;

/// `$XDG_CACHE_HOME/triskele`, or else `~/.cache/triskele`.
pub fn folder() -> Option<PathBuf> {
    let base = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("triskele"))
}

/// What `make` returned for `recipe` in this run or an earlier one. A cache that cannot be written only costs time.
pub fn remembered(folder: &Path, recipe: &str, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut hasher = DefaultHasher::new();
    recipe.hash(&mut hasher);
    let (path, key) = (folder.join(format!("{:016x}", hasher.finish())), format!("{recipe}\0"));
    if let Some(code) = fs::read(&path).ok().and_then(|entry| Some(entry.strip_prefix(key.as_bytes())?.to_vec())) {
        return Ok(code);
    }
    let code = make()?;
    // Many ranks on many machines may be writing the same entry.
    let store = || {
        fs::create_dir_all(folder)?;
        let partial =
            path.with_extension(std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0).to_string());
        let mut file = File::create_new(&partial)?;
        let stored = file.write_all(&[key.as_bytes(), &code].concat()).and_then(|()| file.sync_all());
        stored.and_then(|()| fs::rename(&partial, &path)).or_else(|_| fs::remove_file(&partial))
    };
    _ = store();
    Ok(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recipe_is_made_once() {
        let folder = tempfile::tempdir().unwrap();
        let make = |recipe: &str, code: u8| remembered(folder.path(), recipe, || Ok(vec![0, code])).unwrap()[1];
        assert_eq!([make("one", 1), make("other", 2), make("one", 3), make("other", 4)], [1, 2, 1, 2]);
        assert_eq!(remembered("/dev/null/cache".as_ref(), "one", || Ok(vec![5])).unwrap(), [5]);
    }
}
