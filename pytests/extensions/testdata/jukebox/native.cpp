// jukebox: playlists, in pybind11. Every bound class is a handle that shares its native data.
#include <pybind11/pybind11.h>

#include <memory>
#include <string>
#include <vector>

#include "planted.h"

namespace py = pybind11;
using namespace pybind11::literals;

namespace jukebox {

struct Faults {
  bool track_outlives_playlist = planted("track-outlives-playlist");
  bool iterator_outlives_playlist = planted("iterator-outlives-playlist");
  bool player_outlives_playlist = planted("player-outlives-playlist");
  bool cover_after_replace = planted("cover-after-replace");
  bool progress_outlives_callback = planted("progress-outlives-callback");
  bool new_without_init = planted("new-without-init");
} const faults;

// Like a raw pointer: it keeps nothing alive.
template <class T>
std::shared_ptr<T> unowned(const std::shared_ptr<T>& data) {
  return {std::shared_ptr<void>(), data.get()};
}

struct Song {
  std::string title;
  int seconds = 0;
};

struct Artwork {
  std::string caption;
  std::vector<unsigned char> pixels = std::vector<unsigned char>(64, 0x80);
};

struct Album {
  std::string name;
  std::vector<std::shared_ptr<Song>> songs;
  std::shared_ptr<Artwork> artwork = std::make_shared<Artwork>();
};

struct Status {
  std::string title;
  long elapsed = 0;
};

struct Handle {};

struct Track : Handle {
  std::shared_ptr<Song> song;
};

struct Cover : Handle {
  std::shared_ptr<Artwork> artwork;
};

struct Progress : Handle {
  std::shared_ptr<Status> status;
};

struct TrackIterator : Handle {
  std::shared_ptr<Album> album;
  size_t position = 0;

  Track next() {
    if (position >= album->songs.size()) throw py::stop_iteration();
    return {.song = album->songs[position++]};
  }
};

struct Playlist : Handle {
  std::shared_ptr<Album> album;

  void add(const std::string& title, int seconds) {
    if (seconds < 0) throw py::value_error("a track cannot have a negative length");
    album->songs.push_back(std::make_shared<Song>(Song{title, seconds}));
  }

  Track at(py::ssize_t index) const {
    const auto size = static_cast<py::ssize_t>(album->songs.size());
    if (index < -size || index >= size) throw py::index_error("no such track");
    const auto& song = album->songs[index < 0 ? index + size : index];
    return {.song = faults.track_outlives_playlist ? unowned(song) : song};
  }

  TrackIterator tracks() const {
    return {.album = faults.iterator_outlives_playlist ? unowned(album) : album};
  }

  Cover cover() const {
    // As reference_internal would: it keeps the playlist, but not the member.
    if (faults.cover_after_replace) return {.artwork = {album, album->artwork.get()}};
    return {.artwork = album->artwork};
  }
};

struct Player : Handle {
  std::shared_ptr<Album> album;

  explicit Player(const Playlist& playlist)
      : album(faults.player_outlives_playlist ? unowned(playlist.album) : playlist.album) {}

  long duration() const {
    long total = 0;
    for (const auto& song : album->songs) total += song->seconds;
    return total;
  }

  void play(const py::function& listener) const {
    const auto songs = album->songs;  // The listener may edit the playlist.
    long elapsed = 0;
    for (const auto& song : songs) {
      const auto status = std::make_shared<Status>(Status{song->title, elapsed});
      listener(Progress{.status = faults.progress_outlives_callback ? unowned(status) : status});
      elapsed += song->seconds;
    }
  }
};

}  // namespace jukebox

// pybind11's own caster accepts None, and an instance whose constructor has not run.
template <class T>
class pybind11::detail::type_caster<T, std::enable_if_t<std::is_base_of_v<jukebox::Handle, T>>>
    : public type_caster_base<T> {
 public:
  bool load(handle source, bool convert) {
    if (!PyObject_TypeCheck(source.ptr(), this->typeinfo->type)) return false;
    auto* slots = reinterpret_cast<instance*>(source.ptr());
    if (!slots->get_value_and_holder(this->typeinfo).holder_constructed() &&
        !jukebox::faults.new_without_init) {
      throw type_error("the object's __init__ has not run");
    }
    return type_caster_base<T>::load(source, convert);
  }
};

namespace jukebox {
namespace {

// Refuses pickling, raw pointers for other modules, and assignment to __class__.
void seal(const py::handle& bound) {
  bound.attr("__reduce__") = py::cpp_function(
      [](const py::handle&) { throw py::type_error("cannot pickle or copy this object"); },
      py::name("__reduce__"), py::is_method(bound));
  py::delattr(bound, "_pybind11_conduit_v1_");
  reinterpret_cast<PyTypeObject*>(bound.ptr())->tp_flags |= Py_TPFLAGS_IMMUTABLETYPE;
}

void forbid_instances(PyHeapTypeObject* type) {
  type->ht_type.tp_flags |= Py_TPFLAGS_DISALLOW_INSTANTIATION;
}

}  // namespace

// No constructor converts an argument by running Python code, which could enter it a second time.
// Only Playlist has subclasses, so that __class__ cannot move an object between native types.
PYBIND11_MODULE(_native, module) {
  const py::custom_type_setup made_by_others(forbid_instances);

  seal(py::class_<Track>(module, "Track", "One song.", py::is_final())
           .def(py::init([](const std::string& title) {
                  return Track{.song = std::make_shared<Song>(Song{title})};
                }),
                "title"_a)
           .def_property(
               "title", [](const Track& self) { return self.song->title; },
               [](Track& self, const std::string& title) { self.song->title = title; })
           .def_property_readonly("seconds", [](const Track& self) { return self.song->seconds; }));

  seal(
      py::class_<Cover>(module, "Cover", "A small picture, as a buffer of grey pixels.",
                        py::is_final(), py::buffer_protocol())
          .def(py::init([](const std::string& caption) {
                 return Cover{.artwork = std::make_shared<Artwork>(Artwork{caption})};
               }),
               "caption"_a)
          .def_property_readonly("caption", [](const Cover& self) { return self.artwork->caption; })
          .def_buffer([](Cover& self) {
            auto& pixels = self.artwork->pixels;
            return py::buffer_info(pixels.data(), static_cast<py::ssize_t>(pixels.size()));
          }));

  seal(py::class_<Progress>(module, "Progress", "How far a player has got.", py::is_final(),
                            made_by_others)
           .def_property_readonly("title", [](const Progress& self) { return self.status->title; })
           .def_property_readonly("elapsed",
                                  [](const Progress& self) { return self.status->elapsed; }));

  seal(py::class_<TrackIterator>(module, "TrackIterator", py::is_final(), made_by_others)
           .def("__iter__", [](const py::object& self) { return self; })
           .def("__next__", &TrackIterator::next));

  seal(py::class_<Playlist>(module, "Playlist", "Tracks in order, with a cover.")
           .def(py::init([](const std::string& name) {
                  return Playlist{.album = std::make_shared<Album>(Album{name})};
                }),
                "name"_a)
           .def_property_readonly("name", [](const Playlist& self) { return self.album->name; })
           .def_property("cover", &Playlist::cover,
                         [](Playlist& self, const Cover& cover) {
                           self.album->artwork = std::make_shared<Artwork>(*cover.artwork);
                         })
           .def("add", &Playlist::add, "title"_a, "seconds"_a)
           .def(
               "append",
               [](Playlist& self, const Track& track) {
                 self.add(track.song->title, track.song->seconds);
               },
               "track"_a, "Adds a copy of the track.")
           .def("clear", [](Playlist& self) { self.album->songs.clear(); })
           .def("__len__", [](const Playlist& self) { return self.album->songs.size(); })
           .def("__getitem__", &Playlist::at, "index"_a)
           .def("__iter__", &Playlist::tracks));

  seal(py::class_<Player>(module, "Player", "Plays one playlist.", py::is_final())
           .def(py::init<const Playlist&>(), "playlist"_a)
           .def("duration", &Player::duration)
           .def("play", &Player::play, "listener"_a,
                "Calls the listener with a Progress as each track starts."));
}

}  // namespace jukebox
